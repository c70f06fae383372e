"""Reports made in memory, for tests of what happens after a run."""

from kubeproof.conformance._report.model import Attempt, Catalogue, Claims, Outcome, Report, Run
from kubeproof.conformance._requirements import Feature, Requirement, Suite

LEVELS = {"A-1": "core", "A-2": "extended", "A-3": "stricter", "B-1": "core"}
TESTS = {"a1": ("A-1",), "a1b": ("A-1",), "a2": ("A-2",), "a2b": ("A-2",), "a3": ("A-3",), "b1": ("B-1",)}


def report(*, tests=TESTS, levels=LEVELS, suite=("tiny", "1.0"), claims=(), run=(), rest="passed", **outcomes):
    """Each keyword that names a test gives its outcome or its Attempt; the other tests get `rest`."""
    requirements = {name: Requirement(name[0], level, f"{name} MUST hold.") for name, level in levels.items()}
    attempts = {test: outcomes.get(test, rest) for test in tests}
    claimed = {"name": "widgets", "version": "2.0", "features": ("A", "B"), "known_failures": {}, "unsupported": {}}
    ran = {"kubeproof": "0.1.0", "command": ("pytest",), "started": "2026-01-01T00:00:00+00:00", "seconds": 1.0}
    ran |= {"shard": None, "clusters": (("embedded", "v1.34.3"),), "interrupted": False, "problems": ()}
    return Report(
        claims=Claims(**claimed | dict(claims)),
        catalogue=Catalogue(Suite(*suite, {"A": Feature("Apples"), "B": Feature("Beans")}, requirements), tests),
        runs=(Run(**ran | dict(run)),),
        attempts={test: Attempt(outcome=Outcome(it)) if isinstance(it, str) else it for test, it in attempts.items()},
    )


def lacking(*capabilities):
    return Attempt(outcome=Outcome.UNSUPPORTED, missing=capabilities)
