"""Reports made in memory, for tests of what happens after a run."""

from dataclasses import replace

from kubeproof.conformance._report.gate import judge
from kubeproof.conformance._report.model import Attempt, Catalogue, Claims, Outcome, Report, Run
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.requirements import Feature, Requirement, Suite

LEVELS = {"A-1": "core", "A-2": "extended", "A-3": "stricter", "B-1": "core"}
TESTS = {"a1": ("A-1",), "a1b": ("A-1",), "a2": ("A-2",), "a2b": ("A-2",), "a3": ("A-3",), "b1": ("B-1",)}
NASTY = (
    '"><img src=x onerror=alert(1)></pre></script>]]> [a](http://b) **c** | [red]d[/red] {{ 7*7 }} '
    "\x1b[2J\x00\r\u202e\ud800\n```\n# e\n::error::f"
)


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


def saying(text):
    """A report with `text` in every place where a user's words go."""
    failure = Attempt(outcome=Outcome.FAILED, message=text, timeline=((0, text), (1, text)), sections={text: text})
    made_up = report(
        tests=TESTS | {text: ("A-2",)},
        suite=(text, text),
        claims={"name": text, "version": text, "known_failures": {"A-3": text}, "unsupported": {text: text}},
        run={"command": (text,), "problems": (text,), "clusters": ((text, text),)},
        a3="failed",
        b1=lacking(text),
        **{text: failure},
    )
    suite = replace(
        made_up.suite,
        features=dict.fromkeys("AB", Feature(text, text)),
        requirements={name: replace(it, text=text) for name, it in made_up.suite.requirements.items()},
    )
    return judge(replace(made_up, catalogue=replace(made_up.catalogue, suite=suite)), Policy())
