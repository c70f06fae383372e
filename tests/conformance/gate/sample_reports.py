"""Reports made in memory, for tests of what happens after a run."""

from dataclasses import replace

from kubeproof.conformance._checks.finding_text import describe
from kubeproof.conformance._checks.outcomes import Difference, Finding, TrialFailure
from kubeproof.conformance._report.gate import judge
from kubeproof.conformance._report.model import (
    ADVISORY,
    GENERIC_CHECKS,
    Catalogue,
    Claims,
    Outcome,
    PytestRun,
    Report,
    TestResult,
)
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.requirements import Feature, Requirement, Suite

LEVELS = {"A-1": "core", "A-2": "extended", "A-3": "stricter", "B-1": "core"}
TESTS = {"a1": ("A-1",), "a1b": ("A-1",), "a2": ("A-2",), "a2b": ("A-2",), "a3": ("A-3",), "b1": ("B-1",)}
CHECKS = {"converges": "core", "cleanup": "core", "restart": "core", "failover": "core", "mends": "stricter"}
MARKUP_AND_CONTROLS = (
    '"><img src=x onerror=alert(1)></pre></script>]]> [a](http://b) **c** | [red]d[/red] {{ 7*7 }} '
    "\x1b[2J\x00\r\u202e\ud800\n```\n# e\n::error::f"
)


def report(*, tests=TESTS, levels=LEVELS, suite=("tiny", "1.0"), claims=(), run=(), rest="passed", **outcomes):
    """Each keyword that names a test gives its outcome or its TestResult; the other tests get `rest`."""
    requirements = {name: Requirement(name[0], level, f"{name} MUST hold.") for name, level in levels.items()}
    test_results = {test: outcomes.get(test, rest) for test in tests}
    claimed = {"name": "widgets", "version": "2.0", "features": ("A", "B"), "known_failures": {}, "unsupported": {}}
    ran = {"kubeproof": "0.1.0", "command": ("pytest",), "started": "2026-01-01T00:00:00+00:00", "seconds": 1.0}
    ran |= {"shard": None, "clusters": (("embedded", "v1.34.3"),), "interrupted": False, "problems": ()}
    return Report(
        claims=Claims(**claimed | dict(claims)),
        catalogue=Catalogue(Suite(*suite, {"A": Feature("Apples"), "B": Feature("Beans")}, requirements), tests),
        runs=(PytestRun(**ran | dict(run)),),
        test_results={
            test: TestResult(outcome=Outcome(it)) if isinstance(it, str) else it for test, it in test_results.items()
        },
    )


def lacking(*capabilities):
    return TestResult(outcome=Outcome.UNSUPPORTED, missing=capabilities)


def verdict_with_text(text):
    """A report with `text` in every place where a user's words go."""
    failure = TestResult(outcome=Outcome.FAILED, message=text, timeline=((0, text), (1, text)), sections={text: text})
    sample = report(
        tests=TESTS | {text: ("A-2",)},
        suite=(text, text),
        claims={"name": text, "version": text, "known_failures": {"A-3": text}, "unsupported": {text: text}},
        run={"command": (text,), "problems": (text,), "clusters": ((text, text),)},
        a3="failed",
        b1=lacking(text),
        **{text: failure},
    )
    suite = replace(
        sample.suite,
        features=dict.fromkeys("AB", Feature(text, text)),
        requirements={name: replace(it, text=text) for name, it in sample.suite.requirements.items()},
    )
    return judge(replace(sample, catalogue=replace(sample.catalogue, suite=suite)), Policy())


def checks_report(*, rest="passed", **outcomes):
    """A report in the shape of `kubeproof check`'s. Each keyword that names a check gives its outcome or TestResult."""
    requirements = {name: Requirement(name, level, f"What {name} demands.") for name, level in CHECKS.items()}
    tests = {f"test_check[{name}]": (name,) for name in CHECKS}
    sample = report(
        tests=tests,
        claims={"features": tuple(CHECKS), "known_failures": {"mends": ADVISORY}},
        rest=rest,
        **{f"test_check[{name}]": outcome for name, outcome in outcomes.items()},
    )
    suite = Suite(GENERIC_CHECKS, "1.0", {name: Feature(name) for name in CHECKS}, requirements)
    return replace(sample, catalogue=Catalogue(suite, tests))


def failed_with(*summaries):
    """A check's result, in the words of the code that describes its findings."""
    timeline = [(0.0, "the controller starts"), (1.5, "  create ConfigMap a/b -> 201"), (120.0, "Toy a/b is deleted")]
    texts = []
    for number, summary in enumerate(summaries, 1):
        failure = TrialFailure([Difference("ConfigMap left", summary)])
        failure.timeline = timeline
        texts.append(describe(Finding("After deletion", failure), f"kubeproof check --seed={number}", []))
    return TestResult(outcome=Outcome.FAILED, message="\n\n".join(texts), sections={"Traceback": "in test_check"})
