"""The mutants. Each breaks one requirement, and most are faults that real controllers have had."""

from tests.mutants.mutant import Mutant, Patch

MUTANTS = {}


def write_implementation(name, folder):
    """Put the mutant of that name into a folder, and return the path of its implementation file."""
    return MUTANTS[name].write(folder)


def mutant(name, breaks, path, *changes):
    """`changes` are pairs of what the file holds and what is to stand there instead."""
    MUTANTS[name] = Mutant(name, breaks, tuple(Patch(path, old, new) for old, new in changes))


SUBDOMAIN = r"pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'"

mutant(
    "crd-without-cel-rule",
    "QUEUE-1",
    "manifests/crds/localqueues.yaml",
    ("{rule: self == oldSelf,", "{rule: self == self,"),
)
mutant(
    "queue-takes-any-name",
    "QUEUE-2",
    "manifests/crds/localqueues.yaml",
    (SUBDOMAIN, "pattern: '^[a-z0-9.-]+$'"),
)
mutant(
    "admission-takes-any-name",
    "QUEUE-7",
    "manifests/crds/workloads.yaml",
    (f"{SUBDOMAIN}\n                    podSetAssignments:", "minLength: 1\n                    podSetAssignments:"),
)

mutant(
    "last-pod-set-decides",
    "PRIO-1",
    "_priority/resolution.py",
    ("filter(None, names)", "filter(None, reversed(names))"),
)
mutant(
    "default-class-ignored",
    "PRIO-2",
    "_priority/resolution.py",
    ('if candidate.get("globalDefault")', "if False"),
)
mutant(
    "no-class-no-priority",
    "PRIO-3",
    "_priority/resolution.py",
    ('{"priority": 0}', "{}"),
)
mutant(
    "highest-default-wins",
    "PRIO-4",
    "_priority/resolution.py",
    ("min(defaults", "max(defaults"),
)
mutant(
    "missing-class-is-zero",
    "PRIO-5",
    "_priority/resolution.py",
    ("== name), None)", '== name), {"priority": 0})'),
)
mutant(
    "no-priority-goes-last",
    "PRIO-6",
    "_quota/lifecycle.py",
    ('"priority", default=0', '"priority", default=-(2**31)'),
)

mutant(
    "class-never-protects",
    "PREEMPT-1",
    "_preempt/__init__.py",
    ('"priorityClassName"', '"priorityClass"'),
)
mutant(
    "capital-false-is-false",
    "PREEMPT-2",
    "_preempt/__init__.py",
    ('.get(ALLOW_PREEMPTION) == "false"', '.get(ALLOW_PREEMPTION, "").lower() == "false"'),
)
mutant(
    "class-updates-ignored",
    "PREEMPT-3",
    "_runtime/store.py",
    ("(after and version == known)", '(after and before and after["kind"] == "PriorityClass")'),
)
mutant(
    "deleted-class-remembered",
    "PREEMPT-4",
    "_runtime/store.py",
    ('if event == "DELETED"', 'if event == "DELETED" and obj["kind"] != "PriorityClass"'),
)
mutant(
    "relist-without-tombstones",
    "PREEMPT-5",
    "_runtime/store.py",
    ("self._objects.keys() - listed.keys()", "()"),
)

mutant(
    "workload-name-without-uid",
    "WORKLOAD-2",
    "_workload/decisions.py",
    ("name_of(job), uid_of(job)])", "name_of(job)])"),
)
mutant(
    "prebuilt-label-ignored",
    "WORKLOAD-5",
    "_workload/decisions.py",
    ("return labels_of(job).get(jobs.PREBUILT_NAME)", "return None"),
)
mutant(
    "job-runs-before-admission",
    "WORKLOAD-4",
    "_workload/decisions.py",
    ('return is_true(workload, "Admitted") and not is_true(workload, "Evicted")', "return True"),
)

mutant(
    "reservations-not-counted",
    "QUOTA-3",
    "_quota/fitting.py",
    ("self._capacity.reserved.get(account, 0) + self._own[account]", "self._own[account]"),
)
mutant(
    "lowest-priority-first",
    "QUOTA-4",
    "_quota/lifecycle.py",
    ('-dig(workload, "spec", "priority"', 'dig(workload, "spec", "priority"'),
)

mutant(
    "one-slice-for-all-replicas",
    "SLICE-2",
    "_slice/plan.py",
    ("for index in range(_replicas(pod_set)):", "for index in range(1):"),
)
mutant(
    "slice-owned-by-workload",
    "SLICE-3",
    "_slice/reconciler.py",
    (
        "self._slices.create(wanted)",
        'self._slices.create(wanted | {"metadata": wanted["metadata"] | {"ownerReferences": [{"kind": "Workload", '
        '"apiVersion": workload["apiVersion"], "name": name_of(workload), "uid": uid_of(workload)}]}})',
    ),
)
mutant(
    "slice-name-without-namespace",
    "SLICE-4",
    "_slice/plan.py",
    ("parts = (workload.namespace, workload.name,", "parts = (workload.name,"),
)
mutant(
    "slice-name-joined-ambiguously",
    "SLICE-6",
    "_slice/plan.py",
    ("of=parts", 'of=["-".join(parts)]'),
)
mutant(
    "finalizer-after-first-slice",
    "SLICE-8",
    "_slice/reconciler.py",
    (
        "with_finalizer(workload, SLICE_FINALIZER))",
        "with_finalizer(workload, SLICE_FINALIZER) if slices else workload)",
    ),
)
mutant(
    "finalizer-dropped-early",
    "SLICE-12",
    "_slice/reconciler.py",
    (
        "        self._take_down(workload, slices)\n",
        "        self._workloads.update(workload, without_finalizer(workload, SLICE_FINALIZER))\n"
        "        self._take_down(workload, slices)\n",
    ),
)
mutant(
    "finalizer-dropped-once-deletion-is-asked",
    "SLICE-14",
    "_slice/reconciler.py",
    (
        "                self._delete(*slices.values())\n        elif",
        "                self._delete(*slices.values())\n"
        "                self._workloads.update(workload, without_finalizer(workload, SLICE_FINALIZER))\n        elif",
    ),
)

mutant(
    "binds-every-schedulers-pods",
    "OWNER-1",
    "_owner/scheduler.py",
    ('spec.get("schedulerName") == SCHEDULER_NAME and ', ""),
)
mutant(
    "pod-settings-merged-in",
    "OWNER-3",
    "_owner/chain.py",
    (
        "    return next(filter(_is_supported, reversed(chain)), chain[-1])",
        "    root = next(filter(_is_supported, reversed(chain)), chain[-1])\n"
        '    root["metadata"]["annotations"] = annotations_of(pod) | annotations_of(root)\n'
        "    return root",
    ),
)
mutant(
    "gives-up-on-forbidden",
    "OWNER-5",
    "_owner/chain.py",
    ("if _is_supported(reference):", "if _is_supported(reference) or len(chain) > 1:"),
)
mutant(
    "gives-up-on-forbidden-direct-owner",
    "OWNER-6",
    "_owner/chain.py",
    ("if _is_supported(reference):", "if _is_supported(reference) or len(chain) == 1:"),
)
mutant(
    "former-prefix-ignored",
    "OWNER-10",
    "_owner/chain.py",
    ('("slinky.slurm.net/", "slurmjob.slinky.slurm.net/")', '("slurmjob.slinky.slurm.net/",)'),
)
