"""Controllers for the checks of edits, dependencies and drift: `lifecycle.py NAME faulty|correct`."""

import queue
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

import kit
from kit import create, delete, digest, ensure, find, is_deleted, keep, owned, patch, set_finalizer, set_status

FAULTY = sys.argv[2:] == ["faulty"]


def run(reconcile, **options):
    kit.run(reconcile, kind="Crate", **options)


def name_of(obj):
    return digest(obj["metadata"].get("namespace"), obj["metadata"]["name"])


def child(obj):
    return owned(obj, name=name_of(obj))


def settings(crate):
    return {key: str(crate["spec"][key]) for key in ("size", "image", "finish")}


def palette_of(crate):
    return kit.get("ConfigMap", crate["metadata"]["namespace"], crate["spec"].get("palette") or "none")


def slots(crate):
    return find("ConfigMap", crate["metadata"]["namespace"], f"of={crate['metadata']['uid']}")


def keep_slots(crate):
    """One ConfigMap for each unit of the size."""
    wanted = [f"{name_of(crate)}-{number}" for number in range(crate["spec"]["size"])]
    for name in wanted:
        ensure("ConfigMap", owned(crate, name=name))
    for slot in slots(crate):
        if slot["metadata"]["name"] not in wanted:
            delete("ConfigMap", slot["metadata"]["namespace"], slot["metadata"]["name"])


def workload(crate, **spec):
    labels = {"app": name_of(crate)}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": crate["spec"]["image"]}]}}
    return {"replicas": 1, "selector": {"matchLabels": labels}, "template": pod, **spec}


def image_of(obj):
    return obj["spec"]["template"]["spec"]["containers"][0]["image"]


def set_unschedulable(value):
    if kit.get("Node", None, "zoo")["spec"].get("unschedulable") != value:
        kit.call("PATCH", kit.url("Node", None, "zoo"), {"spec": {"unschedulable": value}})


def spec_edit():
    """Merges its labels into the child's data, so that one that is removed stays."""

    def reconcile(crate):
        data = settings(crate) | crate["spec"].get("packing", {}).get("labels", {})
        old = ensure("ConfigMap", child(crate), data=data)["data"]
        keep("ConfigMap", child(crate), data=old | data if FAULTY else data)
        set_status(crate, observedGeneration=crate["metadata"]["generation"])

    run(reconcile)


def mirrors():
    """Its subject is a ConfigMap. It leaves the Secret that it made when the annotation is removed."""

    def reconcile(source):
        if source["metadata"].get("annotations", {}).get("zoo.kubeproof.test/mirror") == "true":
            ensure("Secret", child(source))
        elif not FAULTY and kit.get("Secret", source["metadata"]["namespace"], name_of(source)):
            delete("Secret", source["metadata"]["namespace"], name_of(source))

    kit.run(reconcile, kind="ConfigMap")


def keeps_history():
    """Correct. It keeps its claims and a record of each generation, counts edits, and declines a new finish."""

    def reconcile(crate):
        generation, finish = crate["metadata"]["generation"], crate["spec"]["finish"]
        if crate.get("status", {}).get("finish", finish) != finish:
            set_status(crate, conditions=[{"type": "Ready", "status": "False", "reason": "FinishIsFinal"}])
            return
        for number in range(crate["spec"]["size"]):
            claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
            ensure("PersistentVolumeClaim", owned(crate, name=f"{name_of(crate)}-{number}"), spec=claim)
        ensure("Secret", owned(crate, name=f"{name_of(crate)}-{generation}"), stringData=settings(crate))
        keep("ConfigMap", child(crate), data=settings(crate) | {"version": str(generation)})
        set_status(crate, finish=finish, edits=generation - 1, conditions=[{"type": "Ready", "status": "True"}])

    run(reconcile)


def schema_values():
    """Divides by the size, and logs what that raises."""

    def reconcile(crate):
        try:
            keep("ConfigMap", child(crate), data={"share": str(12 // (crate["spec"]["size"] or int(not FAULTY)))})
        except ZeroDivisionError:
            traceback.print_exc()

    run(reconcile)


def exits_without_palette():
    run(lambda crate: keep("ConfigMap", child(crate), data={"palette": crate["spec"]["palette"]}))


def blocks_on_gloss():
    """Its only worker waits for gloss to dry."""

    def reconcile(crate):
        while crate["spec"]["finish"] == "gloss":
            time.sleep(1)
        keep("ConfigMap", child(crate), data=settings(crate))

    run(reconcile)


def rollback():
    """Applies no new image until the last one is Ready. It polls."""

    def reconcile(crate):
        live = ensure("StatefulSet", child(crate), spec=workload(crate))
        is_ready = live["status"].get("readyReplicas") == 1
        if image_of(live) != crate["spec"]["image"] and (is_ready or not FAULTY):
            patch(live, {"spec": {"template": workload(crate)["template"]}})

    kit.poll(reconcile, every=0.3, kind="Crate")


def stays_failed():
    """Takes a missing palette for a failure that is final."""

    def reconcile(crate):
        if FAULTY and crate.get("status", {}).get("phase") == "Failed":
            return
        if palette := palette_of(crate):
            keep("ConfigMap", child(crate), data=palette["data"])
        set_status(crate, phase="Ready" if palette else "Failed")

    run(reconcile)


def dependency_late():
    """Neither watches nor retries when the palette is missing."""

    def reconcile(crate):
        if palette := palette_of(crate):
            ensure("Secret", child(crate))
        set_status(crate, colour=palette["data"]["colour"] if palette else "unknown")

    run(reconcile, watches=[] if FAULTY else ["ConfigMap"])


def defaults_from_the_palette():
    """Has no child. It writes a default into the spec once it has the palette, which it does not watch."""

    def reconcile(crate):
        if (palette := palette_of(crate)) and "packing" not in crate["spec"]:
            patch(crate, {"spec": {"packing": {"labels": palette["data"]}}})
        set_status(crate, hasPalette=bool(palette))

    run(reconcile, watches=[] if FAULTY else ["ConfigMap"])


def generates_its_palette():
    """Correct. It uses the palette that it finds, or else makes one, and keeps to that."""

    def reconcile(crate):
        palette = ensure("ConfigMap", owned(crate, name=crate["spec"]["palette"]), data={"colour": "grey"})
        ensure("ConfigMap", child(crate), data=palette["data"])

    run(reconcile)


def declines_a_new_palette():
    """Correct. It says that the colour cannot change."""

    def reconcile(crate):
        if palette := palette_of(crate):
            is_same = ensure("ConfigMap", child(crate), data=palette["data"])["data"] == palette["data"]
            set_status(crate, phase="Ready" if is_same else "ColourIsImmutable")

    run(reconcile, watches=["ConfigMap"])


def dependency_deleted():
    """Its finalizer insists on reading the palette."""

    def reconcile(crate):
        if not is_deleted(crate):
            set_finalizer(crate, True)
            set_status(crate, hasPalette=bool(palette_of(crate)))
        elif not FAULTY or palette_of(crate):
            set_finalizer(crate, False)

    run(reconcile)


def writes_a_receipt():
    """Its finalizer creates an object beside the Crate, which a terminating namespace forbids."""

    def reconcile(crate):
        if is_deleted(crate):
            with kit.tolerating(None if FAULTY else 403):
                ensure("Secret", child(crate))
        set_finalizer(crate, not is_deleted(crate))

    run(reconcile, back_off=0.3)


def foreign_finalizer():
    """Takes an object for deleted only while that has its own finalizer."""

    def reconcile(toy):
        if is_deleted(toy) and kit.FINALIZER in toy["metadata"].get("finalizers", []):
            set_unschedulable(None)
            set_finalizer(toy, False)
        elif FAULTY or not is_deleted(toy):
            set_finalizer(toy, not is_deleted(toy))
            set_unschedulable(True)

    kit.run(reconcile)


def rebuilds_a_child():
    def reconcile(toy):
        if is_deleted(toy) and kit.FINALIZER in toy["metadata"].get("finalizers", []):
            delete("ClusterRole", None, name_of(toy))
            set_finalizer(toy, False)
        else:
            set_finalizer(toy, not is_deleted(toy))
            ensure("ClusterRole", {"name": name_of(toy)})

    kit.run(reconcile)


def time_travel():
    """Believes its cache that the Crate is being deleted, and deletes the child by name."""
    keys = queue.Queue()
    crates = kit.follow("Crate", lambda key, _: keys.put(key), from_cache=True)
    while key := keys.get():
        with suppress(*kit.FAILURES):
            crate = crates.get(key) if FAULTY else kit.get("Crate", *key)
            if crate and is_deleted(crate):
                delete("ConfigMap", key[0], name_of(crate))
                set_finalizer(crate, False)
            elif crate:
                set_finalizer(crate, True)
                ensure("ConfigMap", child(crate))


def trusts_the_cached_child():
    """Deletes the child by the UID that it has cached, but does not ask whose child that is."""
    keys = queue.Queue()
    crates = kit.follow("Crate", lambda key, _: keys.put(key), from_cache=True)
    children = kit.follow("ConfigMap", lambda *_: [keys.put(key) for key in list(crates)], from_cache=True)
    while key := keys.get():
        with suppress(*kit.FAILURES):
            if (crate := crates.get(key)) and is_deleted(crate):
                cached = children.get((key[0], name_of(crate)))
                if cached and (FAULTY or cached["metadata"]["labels"]["of"] == crate["metadata"]["uid"]):
                    options = {"preconditions": {"uid": cached["metadata"]["uid"]}}
                    kit.call("DELETE", kit.url("ConfigMap", key[0], name_of(crate)), options)
                set_finalizer(crate, False)
            elif crate:
                set_finalizer(crate, True)
                ensure("ConfigMap", child(crate))


def claims_twice():
    """Generates a claim if its cache has none for the Crate."""
    claims = kit.follow("PersistentVolumeClaim", lambda *_: None, from_cache=True)
    keys = queue.Queue()
    crates = kit.follow("Crate", lambda key, _: keys.put(key), from_cache=True)
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    while key := keys.get():
        with suppress(*kit.FAILURES):
            known = list(claims.values()) if FAULTY else find("PersistentVolumeClaim", key[0])
            owners = [it["metadata"].get("labels", {}).get("of") for it in known]
            if (crate := crates.get(key)) and crate["metadata"]["uid"] not in owners:
                create("PersistentVolumeClaim", owned(crate, generateName="data-"), spec=spec)


def missed_state():
    """Takes one step towards the size for each generation that it sees."""
    seen = set()

    def reconcile(crate):
        version, count = (crate["metadata"]["uid"], crate["metadata"]["generation"]), len(slots(crate))
        if FAULTY and version in seen:
            return
        if FAULTY and version[1] > 1:
            crate["spec"]["size"] = min(max(crate["spec"]["size"], count - 1), count + 1)
        keep_slots(crate)
        seen.add(version)

    run(reconcile)


def child_deleted():
    """Watches one kind of its children, and not the other."""

    def reconcile(crate):
        ensure("ConfigMap", child(crate))
        ensure("Secret", child(crate))

    run(reconcile, watches=["Secret"] if FAULTY else ["Secret", "ConfigMap"])


def child_edited():
    """Restores the image, and not the number of replicas."""

    def reconcile(crate):
        live = ensure("Deployment", child(crate), spec=workload(crate))
        if image_of(live) != crate["spec"]["image"]:
            patch(live, {"spec": {"template": workload(crate)["template"]}})
        if live["spec"]["replicas"] != 1 and not FAULTY:
            patch(live, {"spec": {"replicas": 1}})

    run(reconcile, watches=["Deployment"])


def scales_through_its_application():
    """Correct. It restores the image, but with other replicas it must first reach its application, and cannot."""

    def reconcile(crate):
        live = ensure("Deployment", child(crate), spec=workload(crate))
        if live["spec"]["replicas"] != 1:
            print("dial tcp: connect: network is unreachable", flush=True)
        elif image_of(live) != crate["spec"]["image"]:
            patch(live, {"spec": {"template": workload(crate)["template"]}})

    run(reconcile, watches=["Deployment"])


def agrees_by_chance():
    """No fault matters to it. Only the first two Crates that are edited get a mark; its argument is a file of them."""

    def reconcile(crate):
        uid, edited = crate["metadata"]["uid"], Path(sys.argv[2])
        if crate["metadata"]["generation"] > 1 and uid not in edited.read_text():
            edited.write_text(f"{edited.read_text()} {uid}")
        keep("ConfigMap", child(crate), data=settings(crate) | {"marked": str(uid in edited.read_text().split()[:2])})

    run(reconcile)


def dependency_changed():
    """Copies the palette, and does not watch it."""

    def reconcile(crate):
        keep("ConfigMap", child(crate), data=(palette_of(crate) or {}).get("data"))

    run(reconcile, watches=[] if FAULTY else ["ConfigMap"])


def name_taken():
    """Does not ask whose ConfigMap it overwrites."""

    def reconcile(crate):
        live = ensure("ConfigMap", child(crate), data=settings(crate))
        if FAULTY or live["metadata"].get("labels", {}).get("of") == crate["metadata"]["uid"]:
            keep("ConfigMap", child(crate), data=settings(crate))

    run(reconcile)


def changes_undone():
    """Never uncordons."""

    def reconcile(toy):
        if not is_deleted(toy):
            set_finalizer(toy, True)
            set_unschedulable(True)
            return
        if not FAULTY:
            set_unschedulable(None)
        set_finalizer(toy, False)

    kit.run(reconcile)


def ignores_the_node():
    """Does not watch the Node that it cordons."""

    def reconcile(toy):
        if not is_deleted(toy):
            set_finalizer(toy, True)
        set_unschedulable(None if is_deleted(toy) else True)
        set_finalizer(toy, not is_deleted(toy))

    kit.run(reconcile, watches=() if FAULTY else ["Node"])


def gives_up_when_forbidden():
    """Its instances share a Node, so its faults cannot run side by side. It retries every error but a 403."""

    def reconcile(toy):
        if is_deleted(toy):
            set_unschedulable(None)
        if is_deleted(toy) or not toy["metadata"].get("finalizers"):
            set_finalizer(toy, not is_deleted(toy))  # its event brings the one reconcile that cordons
        else:
            with kit.tolerating(403 if FAULTY else None):
                set_unschedulable(True)

    kit.run(reconcile)


def uncordons_last():
    """Removes its finalizer before it uncordons, so that a crash between the two leaves the Node cordoned."""

    def reconcile(toy):
        set_finalizer(toy, not is_deleted(toy))
        set_unschedulable(None if is_deleted(toy) else True)

    kit.run(reconcile)


def resizes():
    """Replaces its StatefulSet for a new size, and grows the claim only if it was this process that deleted the old."""

    def reconcile(crate):
        namespace, storage = crate["metadata"]["namespace"], f"{crate['spec']['size'] + 1}Gi"
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}}
        live = kit.get("StatefulSet", namespace, name_of(crate))
        claim = kit.get("PersistentVolumeClaim", namespace, f"data-{name_of(crate)}-0")
        is_outdated = live and live["spec"]["volumeClaimTemplates"][0]["spec"]["resources"] != spec["resources"]
        if is_outdated:
            delete("StatefulSet", namespace, name_of(crate))
        if claim and (is_outdated or not FAULTY) and claim["spec"]["resources"]["requests"]["storage"] < storage:
            patch(claim, {"spec": {"resources": spec["resources"]}})
        if is_outdated or not live:
            templates = [{"metadata": {"name": "data"}, "spec": spec}]
            create("StatefulSet", child(crate), spec=workload(crate, volumeClaimTemplates=templates))

    run(reconcile)


def resyncs():
    """Writes at every reconcile, and has a resync that is slower than the first watch."""

    def reconcile(crate):
        patch(ensure("ConfigMap", child(crate), data=settings(crate)), {"data": settings(crate)})

    threading.Thread(target=kit.poll, args=[reconcile], kwargs={"every": 7, "kind": "Crate"}, daemon=True).start()
    run(reconcile)


def dials_its_application():
    """Writes at every attempt to reach its application. It backs off, or if faulty keeps a steady period."""

    def reconcile(crate):
        for attempt in range(8):
            patch(ensure("ConfigMap", child(crate), data=settings(crate)), {"data": settings(crate)})
            print("dial tcp: connect: network is unreachable", flush=True)
            time.sleep(1.5 if FAULTY else 0.7 * 1.6**attempt)

    kit.follow("Crate", lambda _, crate: crate and threading.Thread(target=reconcile, args=[crate]).start())
    threading.Event().wait()


def adopts_a_fixed_name():
    """Its child has a fixed name in a fixed place. It overwrites what it finds there, and deletes that in the end."""

    def reconcile(crate):
        if is_deleted(crate):
            delete("ConfigMap", "default", "the-crate")
        set_finalizer(crate, not is_deleted(crate))
        if not is_deleted(crate):
            keep("ConfigMap", {"name": "the-crate", "namespace": "default"}, data=settings(crate))

    kit.poll(reconcile, every=0.2, kind="Crate", namespace="default")


def serves_one_namespace():
    """Correct. It serves only the namespace `default`, and its child has a fixed name."""

    def reconcile(crate):
        keep("ConfigMap", owned(crate, name="the-crate"), data=settings(crate))

    kit.poll(reconcile, every=0.2, kind="Crate", namespace="default")


globals()[sys.argv[1].replace("-", "_")]()
