"""For each check, a controller with just that fault, and its correct twin: `controllers.py CHECK faulty|correct`."""

import os
import secrets
import signal
import socket
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime

import kit
from kit import create, delete, digest, ensure, find, is_deleted, owned, set_finalizer, set_status

FAULTY = sys.argv[2:] == ["faulty"]


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def identity(toy):
    return toy["metadata"].get("namespace"), toy["metadata"]["name"]


def is_a_clean_run():
    """There are five clean runs, and each has a namespace."""
    return sum(it["metadata"]["name"][:3] == "kp-" and not is_deleted(it) for it in find("Namespace", None)) <= 5


def with_cluster_role(name_of):
    """A cluster-scoped child, which a finalizer removes."""

    def reconcile(toy):
        name = name_of(*identity(toy))
        if is_deleted(toy):
            delete("ClusterRole", None, name)
            set_finalizer(toy, False)
        else:
            set_finalizer(toy, True)
            ensure("ClusterRole", {"name": name})

    return reconcile


def converges(kind="Toy"):
    """Reports the first generation for ever."""

    def reconcile(toy):
        first = toy.get("status", {}).get("observedGeneration") if FAULTY else None
        set_status(toy, observedGeneration=first or toy["metadata"]["generation"])

    kit.run(reconcile, kind=kind)


def quiet_at_rest():
    """Polls, and stamps the time at each poll."""

    def reconcile(toy):
        ensure("ConfigMap", owned(toy, name=digest(*identity(toy))))
        if FAULTY or "status" not in toy:
            set_status(toy, syncedAt=now())

    kit.poll(reconcile, every=0.3)


def same_name():
    """Leaves the namespace out of a cluster-scoped child's name."""
    kit.run(with_cluster_role(lambda namespace, name: digest(name) if FAULTY else digest(namespace, name)))


def ambiguous_names():
    """Hashes the namespace and the name after joining them, for a child in a namespace of its own."""

    def reconcile(toy):
        name = digest("-".join(identity(toy))) if FAULTY else digest(*identity(toy))
        if is_deleted(toy):
            delete("Secret", "default", name)
            set_finalizer(toy, False)
        else:
            set_finalizer(toy, True)
            ensure("Secret", {"name": name, "namespace": "default"}, stringData={"key": secrets.token_hex()})
            set_status(toy, secret=name)

    kit.run(reconcile)


def long_names():
    """Cuts a name to the length of a Service's."""

    def reconcile(toy):
        name = toy["metadata"]["name"]
        short = name[:63] if FAULTY or len(name) < 64 else f"{name[:40]}-{digest(name)}"
        service = ensure("Service", owned(toy, name=short), spec={"ports": [{"port": 80}]})
        set_status(toy, address=service["spec"]["clusterIP"])

    kit.run(reconcile)


def cleanup():
    """Trusts the garbage collector with a cluster-scoped child of a namespaced owner."""

    def reconcile(toy):
        ensure("ClusterRole", owned(toy, name=digest(*identity(toy)), namespace=None))

    kit.run(reconcile if FAULTY else with_cluster_role(digest))


def late_finalizer():
    """Adds its finalizer before it asks whether the object is being deleted."""
    tidy = with_cluster_role(digest)

    def reconcile(toy):
        if FAULTY:
            set_finalizer(toy, True)
        tidy(toy)

    kit.run(reconcile, back_off=0.3)


def recreate():
    """Remembers by name what it has done. The sample is cluster-scoped."""
    done = set()

    def reconcile(park):
        key = park["metadata"]["name" if FAULTY else "uid"]
        if key not in done:
            ensure("ClusterRole", owned(park, name=digest(park["metadata"]["uid"])))
            done.add(key)

    kit.run(reconcile, kind="Park")


def restart():
    """Makes up a password whenever it has none in memory. It elects a leader, too."""
    me, seen = secrets.token_hex(4), set()
    lease = ensure("Lease", {"name": "zoo", "namespace": "default"}, spec={"holderIdentity": me})
    if lease["spec"].get("holderIdentity") not in (me, ""):
        time.sleep(60)
    kit.call("PATCH", kit.url_of(lease), {"spec": {"holderIdentity": me, "renewTime": now()}})

    def reconcile(toy):
        data = {"password": f"hunter2-{secrets.token_hex()}"}
        secret = kit.get("Secret", toy["metadata"]["namespace"], digest(*identity(toy)))
        if not secret:
            create("Secret", owned(toy, name=digest(*identity(toy))), stringData=data)
        elif FAULTY and toy["metadata"]["uid"] not in seen:
            kit.call("PATCH", kit.url_of(secret), {"stringData": data})
        seen.add(toy["metadata"]["uid"])

    kit.run(reconcile)


def crash_after_write():
    """Takes its first child as proof of the second, unless it remembers having been interrupted."""
    unfinished = set()

    def reconcile(toy):
        name, uid = digest(*identity(toy)), toy["metadata"]["uid"]
        if FAULTY and uid not in unfinished and kit.get("ConfigMap", toy["metadata"]["namespace"], name):
            return
        unfinished.add(uid)
        ensure("ConfigMap", owned(toy, name=name))
        pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "none"}]}}
        ensure("Deployment", owned(toy, name=name), spec={"selector": {"matchLabels": {"app": name}}, "template": pod})
        unfinished.discard(uid)

    kit.run(reconcile)


def api_errors():
    """In deletion, takes a 403 to mean that there is nothing to delete."""

    def reconcile(toy):
        if FAULTY and is_deleted(toy):
            with kit.tolerating(403):
                delete("ClusterRole", None, digest(*identity(toy)))
            set_finalizer(toy, False)
        elif is_deleted(toy):
            with_cluster_role(digest)(toy)
        else:
            set_finalizer(toy, True)
            ensure("ClusterRole", {"name": digest(*identity(toy)), "labels": {"of": toy["metadata"]["uid"]}})

    kit.run(reconcile)


def lost_reply():
    """After a pause, repeats a create whose reply it missed. It has no status, and its child's name is generated."""

    def reconcile(toy):
        while not find("ConfigMap", toy["metadata"]["namespace"], f"of={toy['metadata']['uid']}"):
            try:
                create("ConfigMap", owned(toy, generateName="toy-"))
            except kit.FAILURES:
                time.sleep(1.5)
                if FAULTY:
                    create("ConfigMap", owned(toy, generateName="toy-"))

    kit.run(reconcile)


def watch_expiry():
    """Resumes an expired watch from the version that has expired."""

    def reconcile(toy):
        palette = kit.get("ConfigMap", toy["metadata"]["namespace"], toy["spec"]["palette"])
        ensure("ConfigMap", owned(toy, name=digest(*identity(toy))), data=palette["data"])

    kit.run(reconcile, relists=not FAULTY)


def stale_view():
    """Asks its cache whether a child with a generated name exists."""
    cache = kit.follow("ConfigMap", lambda *_: None)

    def reconcile(toy):
        time.sleep(0.2)  # enough for the cache, unless it is held back
        uid = toy["metadata"]["uid"]
        children = list(cache.values()) if FAULTY else find("ConfigMap", toy["metadata"]["namespace"])
        mine = [child for child in children if child["metadata"].get("labels", {}).get("of") == uid]
        child = mine[0] if mine else create("ConfigMap", owned(toy, generateName="toy-"))
        set_status(toy, child=child["metadata"]["name"])

    kit.run(reconcile)


def tenants():
    """Correct, but slow to start. Its children include a Namespace that names the process, and a Pod."""

    def reconcile(park):
        name = digest(park["metadata"]["uid"])
        ensure("Namespace", owned(park, name=name, annotations={"made-by": str(os.getpid())}))
        ensure("ConfigMap", {"name": "settings", "namespace": name}, data={"made": time.ctime()})
        pod = {"name": name, "namespace": "default"}
        ensure("Pod", owned(park, **pod), spec={"containers": [{"name": "main", "image": "none"}]})

    time.sleep(1)
    kit.run(reconcile, kind="Park", back_off=1)


def trusts_events():
    """Acts on each event as it stands, so that its finalizer's event gives every Toy a second child."""

    def reconcile(toy):
        if not is_deleted(toy) and "status" not in toy:
            set_finalizer(toy, True)
            child = create("ConfigMap", owned(toy, generateName="toy-"))
            set_status(toy, child=child["metadata"]["name"])
        elif is_deleted(toy):
            set_finalizer(toy, False)

    kit.react(reconcile)


def replicates():
    """Correct, and makes two children that differ only in their generated names."""

    def reconcile(toy):
        children = find("ConfigMap", toy["metadata"]["namespace"], f"of={toy['metadata']['uid']}")
        for _ in range(2 - len(children)):
            create("ConfigMap", owned(toy, generateName="toy-"))
        set_status(toy, replicas=2)

    kit.run(reconcile)


def stops_reporting():
    """Reports an intermediate phase during the clean runs, and then no more."""

    def reconcile(toy):
        if "status" not in toy and is_a_clean_run():
            set_status(toy, phase="Starting")
        set_status(toy, phase="Ready")

    kit.run(reconcile)


def never_relists_children():
    """Its watch of Toys recovers from an expiry, and that of ConfigMaps does not."""
    kit.follow("ConfigMap", lambda *_: None, relists=False)
    kit.run(lambda toy: ensure("ConfigMap", owned(toy, name=digest(*identity(toy)))))


def relists_children_first():
    """Correct. Its cache of Toys is the last to catch up after an expiry, so a deleted Toy may get its child back."""
    toys = kit.follow("Toy", lambda *_: None, back_off=2)
    children = kit.follow("ConfigMap", lambda *_: None)
    while True:
        for toy in list(toys.values()):
            with suppress(*kit.FAILURES):
                if not any(child["metadata"]["name"] == digest(*identity(toy)) for child in list(children.values())):
                    create("ConfigMap", owned(toy, name=digest(*identity(toy))))
        time.sleep(0.3)


def races_with_deletions():
    """Correct. After the clean runs, a reconcile that is under way at each deletion creates the child once more."""
    toys = {}

    def on_change(key, toy):
        if toy:
            toys[key] = toy, is_a_clean_run()
        last, is_clean = toys[key]
        if not (toy or is_clean):
            delete("ConfigMap", key[0], digest(*key))  # as the garbage collector would, a moment later
        if toy or not is_clean:
            ensure("ConfigMap", owned(last, name=digest(*key)))

    kit.follow("Toy", on_change)
    time.sleep(3600)


def declines():
    """Correct. Its kind has no status subresource, and the status names the process that first wrote it."""

    def reconcile(sign):
        fits = len(sign["metadata"]["name"]) < 60
        if fits:
            ensure("ConfigMap", owned(sign, name=digest(sign["metadata"]["uid"])))
        if "status" not in sign:
            kit.call("PATCH", kit.url_of(sign), {"status": {"phase": "Ready" if fits else "Failed", "by": os.getpid()}})

    kit.run(reconcile, kind="Sign")


def dies():
    kit.run(lambda toy: sys.exit("no toys allowed"))


def idles():
    kit.run(lambda toy: None)


def never_settles():
    kit.run(lambda toy: set_status(toy, rounds=toy.get("status", {}).get("rounds", 0) + 1))


def shares():
    def reconcile(toy):
        ensure("ClusterRole", {"name": "zoo-for-all"})
        ensure("ConfigMap", owned(toy, name=digest(*identity(toy))))

    kit.run(reconcile)


def converges_on_tanks():
    """The size of a Tank may only grow, so an edit of it cannot be undone."""
    converges("Tank")


def crashes_when_busy():
    """Retries a failed write, unless it has more than two Toys."""

    def reconcile(toy):
        try:
            ensure("ConfigMap", owned(toy, name=digest(*identity(toy))))
        except kit.FAILURES:
            if len(find("Toy", None)) > 2:
                sys.exit("too many retries")
            raise

    kit.run(reconcile)


def fails_once():
    """The third Toy that it sees never becomes Ready."""
    seen = {}

    def reconcile(toy):
        number = seen.setdefault(toy["metadata"]["uid"], len(seen) + 1)
        set_status(toy, conditions=[{"type": "Ready", "status": str(number != 3)}])

    kit.run(reconcile)


def cordons():
    """Correct. It cordons a Node while any Toy exists, and gives that Toy a child only if it did the cordoning."""

    def set_unschedulable(value):
        kit.call("PATCH", kit.url("Node", None, "zoo"), {"spec": {"unschedulable": value}})

    def reconcile(toy):
        is_cordoned = kit.get("Node", None, "zoo")["spec"].get("unschedulable")
        if is_deleted(toy):
            if is_cordoned:
                set_unschedulable(None)
            set_finalizer(toy, False)
            return
        set_finalizer(toy, True)
        if not is_cordoned:
            ensure("ConfigMap", owned(toy, name=digest(*identity(toy))))
            set_unschedulable(True)

    kit.run(reconcile)


def locks():
    """Correct. It elects no leader, but takes a Lease for each Toy, and gives up on a Toy whose Lease it has lost."""

    def reconcile(toy):
        spec = {"holderIdentity": toy["metadata"]["name"], "leaseTransitions": 0, "renewTime": now()}
        lease = ensure("Lease", {"name": digest(*identity(toy)), "namespace": "default"}, spec=spec)
        set_status(toy, phase="Locked" if lease["spec"].get("holderIdentity") else "Lost")

    kit.run(reconcile)


def lists_namespaces():
    """Needs a right that no-namespaces.yaml does not give it."""

    def reconcile(toy):
        print("listing the namespaces", flush=True)
        set_status(toy, namespaces=bool(find("Namespace", None)))

    kit.run(reconcile, back_off=0.5)


def uses_removed_api():
    """Stops at an API version that Kubernetes has removed, and so never makes its Secret."""

    def reconcile(toy):
        for kind in ("ConfigMap", "PodDisruptionBudget", "Secret"):
            ensure(kind, owned(toy, name=digest(*identity(toy))))

    kit.run(reconcile, back_off=30)


def misses_a_kind():
    """Knows from discovery that a kind is not served, and logs that as controller-runtime does."""

    def reconcile(toy):
        ensure("ConfigMap", owned(toy, name=digest(*identity(toy))))
        for _ in range(2):
            print(f'Reconciler error {identity(toy)}: no matches for kind "Route" in version "v1"', flush=True)

    kit.run(reconcile)


def leaks_custom_leases():
    """Leaves behind a child whose custom kind is called Lease."""
    kit.KINDS["Lease"] = kit.GROUP

    def reconcile(toy):
        ensure("Lease", {"name": "rent", "namespace": toy["metadata"]["namespace"]})
        set_status(toy, phase="Ready")

    kit.run(reconcile)


def listens():
    """Is correct, and serves on the port that its argument names."""
    with socket.create_server(("127.0.0.1", int(sys.argv[2]))):
        kit.run(with_cluster_role(digest))


def pauses():
    """Is correct, and takes 3 s over its second child."""

    def reconcile(toy):
        ensure("ConfigMap", owned(toy, name=digest(*identity(toy))))
        if "status" not in toy:
            time.sleep(3)
        ensure("Secret", owned(toy, name=digest(*identity(toy))))
        set_status(toy, phase="Ready")

    kit.run(reconcile)


def finishes_late():
    """Is correct. Unless a Toy has a namesake, a reconcile is still running when the Toy and its child go."""
    toys = {}

    def on_change(key, toy):
        if toy:
            toys[key] = toy
        else:
            toy = toys.pop(key)
            if any(name == key[1] for _, name in toys):
                return
            while kit.get("ConfigMap", key[0], digest(*key)):
                time.sleep(0.01)
        with suppress(*kit.FAILURES):
            ensure("ConfigMap", owned(toy, name=digest(*key)))

    kit.follow("Toy", on_change)
    signal.pause()


def leaks():
    """Leaves behind a dozen ClusterRoles, with its argument as their label `leaked`."""

    def reconcile(toy):
        for number in range(12):
            ensure("ClusterRole", {"name": digest(*identity(toy), number), "labels": {"leaked": sys.argv[2]}})

    kit.run(reconcile)


def writes():
    """Makes as many writes as its argument says: ConfigMaps, and then the status."""

    def reconcile(toy):
        for number in range(int(sys.argv[2]) - 1):
            ensure("ConfigMap", owned(toy, name=digest(*identity(toy), number)))
        set_status(toy, phase="Ready")

    kit.run(reconcile)


globals()[sys.argv[1].replace("-", "_")]()
