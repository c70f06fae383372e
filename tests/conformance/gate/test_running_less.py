"""Each way of running less, and the gate refusing it."""

import signal
import subprocess
import sys

import pytest

from tests.conformance.gate.tiny_suite import LAST, LAST_ID, OPTIONS, REQUIREMENTS

DROP_LAST = "def pytest_collection_modifyitems(items):\n    items[:] = [it for it in items if 'last' not in it.name]"
HIDE_DEEP = "def pytest_ignore_collect(collection_path):\n    return collection_path.name == 'deep' or None"


def assert_refused(tiny, outcome="not_run", *, grade="partial"):
    assert tiny.gate() == 1
    assert tiny.outcomes()[LAST_ID] == outcome
    assert tiny.report()["summary"]["matrix"]["A"]["core"]["result"] == grade
    assert tiny.report()["summary"]["result"] != "success"


def test_a_whole_run_holds(tiny):
    assert tiny.pytest("suite").ret == 0
    assert tiny.gate() == 0
    assert tiny.report()["summary"]["result"] == "success"
    assert tiny.outcomes() == {
        LAST_ID: "passed",
        "test_first.py::test_one": "passed",
        "test_first.py::TestTwo::test_two[1]": "passed",
        "test_first.py::TestTwo::test_two[2]": "passed",
        "test_first.py::test_three": "passed",
    }


@pytest.mark.parametrize(
    "arguments",
    [
        "suite -k one",
        "suite -k matches_nothing",
        "suite -m parametrize",
        "suite --deselect=suite/deep/test_last.py",
        "suite --ignore=suite/deep",
        "suite --ignore-glob=*last*",
        "suite/test_first.py",
        "suite/test_first.py::test_one",
        "suite/test_absent.py",
        "suite --collect-only",
        "suite --setup-only",
        "suite --setup-plan",
        "suite --kube-shard=2/2",
        "suite -o python_files=test_first.py",
        "suite -o python_functions=test_one",
    ],
)
def test_arguments_that_leave_tests_out(tiny, arguments):
    tiny.pytest(*arguments.split())
    assert_refused(tiny)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\naddopts = --ignore=suite/deep"),
        ("pytest.toml", '[pytest]\naddopts = ["-k", "one"]\nkube_report = "out"'),
        ("pytest.ini", "[pytest]\ntestpaths = suite/test_first.py\nnorecursedirs = deep"),
        ("suite/conftest.py", "collect_ignore = ['deep']"),
        ("suite/conftest.py", HIDE_DEEP),
        ("conftest.py", DROP_LAST),
    ],
    ids=["addopts", "toml", "norecursedirs", "collect_ignore", "ignore_collect", "modifyitems"],
)
def test_settings_that_leave_tests_out(tiny, name, text):
    tiny.write(name, text)
    assert tiny.pytest().ret == 0
    assert_refused(tiny)


def test_overriding_the_names_that_the_ini_file_gives_tests(tiny):
    tiny.write("pytest.ini", "[pytest]\npython_functions = test verify")
    tiny.last("@check('A-1')\ndef verify_last(): pass")
    assert tiny.run(pytest_options=["-o", "python_functions=test"]) == 1
    assert "verify_last did not run" in tiny.output


@pytest.mark.parametrize("option", ["--noconftest", "--confcutdir=suite/deep"])
def test_leaving_out_the_conftest_that_makes_tests(tiny, option):
    tiny.write(
        "suite/conftest.py",
        """
        import pytest
        @pytest.fixture(autouse=True, params=["v1", "v2"])
        def api_version(): pass
        """,
    )
    assert tiny.run(pytest_options=[option]) == 1
    assert tiny.outcomes()[f"{LAST_ID}[v2]"] == "not_run"


def test_options_in_the_environment(tiny, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--ignore=suite/deep")
    assert tiny.run() == 1
    assert_refused(tiny)


@pytest.mark.parametrize("option", ["--lf", "--sw"])
def test_running_only_what_failed_last_time(tiny, option):
    tiny.write("suite/test_mended.py", "import pytest\n@pytest.mark.kube_requirement('B-1')\ndef test_it(): 1 / 0")
    tiny.pytest("suite", option, report=None)
    tiny.write("suite/test_mended.py", "import pytest\n@pytest.mark.kube_requirement('B-1')\ndef test_it(): pass")
    assert tiny.pytest("suite", option).ret == 0
    assert_refused(tiny)


def test_stopping_at_a_known_failure(tiny):
    tiny.implement('known_failures = { A-2 = "not yet" }')
    tiny.last("@check('A-2')\ndef test_known(): assert False\n" + LAST)
    tiny.pytest("suite", "-x")
    assert_refused(tiny)


def test_every_way_for_a_test_to_end_without_passing(tiny):
    tiny.last("""
        import unittest
        from kubeproof.conformance._plugin.reporting.outcomes import cannot_judge, does_not_apply
        pytestmark = check("A-1")

        @pytest.fixture
        def broken(): raise OSError("no cluster")
        @pytest.fixture
        def messy():
            yield
            raise OSError("left something")

        @pytest.mark.skip
        def test_skip_marker(): pass
        def test_skip_call(): pytest.skip("later")
        @pytest.mark.parametrize("x", [])
        def test_no_parameters(x): pass
        @pytest.mark.xfail
        def test_xfail(): assert False
        @pytest.mark.xfail
        def test_xpass(): pass
        @pytest.mark.xfail(run=False)
        def test_xfail_not_run(): pass
        def test_set_up(broken): pass
        def test_teardown(messy): pass
        async def test_never_awaited(): pass
        def test_failed_subtest(subtests):
            with subtests.test(): assert False
            with subtests.test(): pass
        def test_skipped_subtest(subtests):
            with subtests.test(): pytest.skip()
        class Old(unittest.TestCase):
            @unittest.expectedFailure
            def test_expected(self): assert False
        def test_unjudged(): cannot_judge("it never settled")
        def test_inapplicable(): does_not_apply("no finalizer")
    """)
    tiny.pytest("suite")
    outcomes = {test.rpartition("test_")[2]: it for test, it in tiny.outcomes().items() if test.startswith("deep")}
    assert outcomes == {
        **dict.fromkeys(["skip_marker", "skip_call", "no_parameters[NOTSET]", "skipped_subtest"], "skipped"),
        **dict.fromkeys(["xfail", "xpass", "xfail_not_run", "expected"], "xfail"),
        **dict.fromkeys(["teardown", "never_awaited", "failed_subtest"], "failed"),
        "set_up": "error",
        "unjudged": "unjudged",
        "inapplicable": "not_applicable",
    }


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        ("def test_last(): pytest.skip()", "skipped"),
        ("@pytest.mark.xfail\ndef test_last(): assert False", "xfail"),
        ("def test_last(no_such_fixture): pass", "error"),
        ("def test_last(): raise KeyboardInterrupt", "not_run"),
        ("def test_last(): pytest.exit('done', returncode=0)", "not_run"),
        ("def test_last(request): request.addfinalizer(lambda: pytest.exit('done', returncode=0))", "not_run"),
    ],
    ids=["skip", "xfail", "set-up error", "interrupt", "exit", "exit in teardown"],
)
def test_a_test_that_does_not_get_to_its_end(tiny, source, outcome):
    tiny.last(f"@check('A-1')\n{source}")
    tiny.pytest("suite")
    assert_refused(tiny, outcome)


@pytest.mark.parametrize("source", ["import no_such_module", "pytest.importorskip('no_such_module')"])
def test_a_module_that_cannot_be_collected_even_if_ignored(tiny, source):
    tiny.last(source + LAST)
    assert tiny.pytest("suite", "--ignore=suite/deep").ret == 0
    assert tiny.gate() == 1
    assert "deep/test_last.py are unknown" in tiny.output
    assert "no_such_module" in tiny.output
    assert tiny.report()["summary"]["matrix"]["A"]["core"]["result"] == "partial"


def test_a_catalogue_that_cannot_be_made(tiny):
    tiny.write("suite/deep/conftest.py", "import os\nos._exit(0)")
    assert tiny.pytest("suite/test_first.py").ret == 0
    assert tiny.gate() == 1
    assert "could not be listed" in tiny.output


def test_a_requirement_without_a_test(tiny):
    tiny.write("suite/kube-requirements.toml", REQUIREMENTS + 'requirements.B-2 = { level = "stricter", text = "x" }')
    assert tiny.run() == 1
    assert "B-2: no test checks it" in tiny.output


def test_an_empty_collection(tiny):
    (tiny.root / "suite/test_first.py").unlink()
    tiny.last("")
    assert tiny.run() == 1


def test_a_failure_outside_any_requirement(tiny):
    tiny.last("def test_unmarked(): assert False")
    assert tiny.run() == 1
    assert "test_unmarked failed; it names no requirement" in tiny.output


def test_a_timeout_scale_below_1(tiny):
    assert tiny.run(pytest_options=["--kube-timeout-scale=0.01"]) == 1
    assert "--kube-timeout-scale was below 1, which shortens timeouts" in tiny.output


@pytest.mark.parametrize("fault", ["option", "conftest", "implementation"])
def test_an_earlier_report_does_not_outlive_a_run_that_never_starts(tiny, fault):
    tiny.write("out/report.json", "stale")
    tiny.write("out/notes.txt", "mine")
    if fault == "conftest":
        tiny.write("suite/conftest.py", "1 / 0")
    tiny.implement("nmae = 1" if fault == "implementation" else "")
    assert tiny.pytest("suite", *(["--no-such-option"] if fault == "option" else [])).ret == 4
    assert [path.name for path in (tiny.root / "out").iterdir()] == ["notes.txt"]
    assert tiny.gate() == 2


def test_a_dead_worker(tiny):
    tiny.last("import os\n@check('A-1')\ndef test_last(): os._exit(0)")
    tiny.pytest("suite", "-p", "xdist", "-n1")
    assert_refused(tiny, "error")


def start(tiny, *python_options):
    command = [sys.executable, *python_options, "-m", "pytest", "suite", "-s", "--kube-report=out", *OPTIONS]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_python_without_asserts(tiny):
    start(tiny, "-O").communicate()
    assert_refused(tiny, "passed")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_a_signal(tiny, number):
    tiny.write("conftest.py", "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)")
    tiny.last("import time\n@check('A-1')\ndef test_last():\n    print('waiting', flush=True)\n    time.sleep(60)")
    with start(tiny) as process:
        next(line for line in process.stdout if "waiting" in line)
        process.send_signal(number)
        process.communicate()
    assert_refused(tiny)
    assert "interrupted" in tiny.output
