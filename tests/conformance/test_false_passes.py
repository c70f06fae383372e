"""Wrong tests that pytest alone counts as passed, beside right ones that look like them."""

import os
import subprocess
import sys
import textwrap
from xml.etree import ElementTree

import pytest

HEADER = """
import asyncio, functools, gc, threading, time, unittest
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from multiprocessing.pool import ThreadPool

import pytest
from kubeproof.matchers import consistently, expect, have_len

check = pytest.mark.kube_requirement("A-1")

def fails(*_): assert 1 == 2
def fails_with_expect(*_): expect(1).to(2)
def holds_with_expect(): expect(1).to(1)
async def fails_async(): assert 1 == 2
def refused(): raise OSError("refused")

def in_a_thread(target):
    thread = threading.Thread(target=target)
    thread.start()
    thread.join()

def with_a_task(then):
    async def main():
        global task
        task = asyncio.create_task(fails_async())
        await asyncio.wait([task])
        await then(task)
    asyncio.run(main())

async def nothing(_): pass
async def cancel(task): task.cancel()
async def catch(task):
    task.cancel()
    with pytest.raises(AssertionError): await task

async def in_the_loop(action):
    result = action(asyncio.get_running_loop())
    await (asyncio.wait([result]) if asyncio.isfuture(result) else asyncio.sleep(0))

class FailsAtTheEnd:
    __del__ = fails

go_on = threading.Event()
late = threading.Thread(target=lambda: (go_on.wait(), fails()), daemon=True)

@check
def test_leaves_a_daemon(): late.start()
"""
LOST = "never reached the test"
# The body of a test with a requirement, and what its failure says.
WRONG = {
    "assert_in_a_thread": ("in_a_thread(fails)", LOST),
    "pytest_fail_in_a_thread": ("in_a_thread(lambda: pytest.fail('no'))", LOST),
    "typo_in_a_thread": ("in_a_thread(lambda: exepct(1).to(2))", LOST),
    "timer_not_joined": ("threading.Timer(0.05, fails).start()", LOST),
    "wait_not_joined": (
        "began = threading.Event()\n"
        "threading.Thread(target=lambda: consistently(began.set, duration=60).should(None), daemon=True).start()\n"
        "began.wait()",
        "still running",
    ),
    "executor": ("with ThreadPoolExecutor() as pool: pool.submit(fails)", LOST),
    "executor_map_not_read": ("with ThreadPoolExecutor() as pool: pool.map(fails, [1, 2])", LOST),
    "executor_map_read_in_part": (
        "with ThreadPoolExecutor() as pool: results = pool.map(lambda n: expect(n).to(0), [0, 1])\nall(results)",
        LOST,
    ),
    "executor_only_waited_for": (
        "future = ThreadPoolExecutor().submit(fails)\nwait([future])\nwait([future], return_when=FIRST_EXCEPTION)",
        LOST,
    ),
    "one_of_two_caught": (
        "with ThreadPoolExecutor() as pool: first, _ = pool.submit(fails), pool.submit(fails)\n"
        "with pytest.raises(AssertionError): first.result()",
        LOST,
    ),
    "thread_pool_apply": ("with ThreadPool(1) as pool: pool.apply_async(fails).wait()", LOST),
    "thread_pool_map": ("with ThreadPool(1) as pool: pool.map_async(fails, [1]).wait()", LOST),
    "task": ("with_a_task(nothing)", LOST),
    "task_cancelled_after_failing": ("with_a_task(cancel)", LOST),
    "loop_callback": ("asyncio.run(in_the_loop(lambda loop: loop.call_soon(fails)))", LOST),
    "loop_executor": ("asyncio.run(in_the_loop(lambda loop: loop.run_in_executor(None, fails)))", LOST),
    "finalizer": ("FailsAtTheEnd()", LOST),
    "helper_not_awaited": ("fails_async()", "never awaited"),
    "assert_on_a_tuple": ("assert (1 == 2, 'differs')", "a tuple is always true"),
    "assert_on_a_generator": ("assert (n == 2 for n in [1])", "a generator is always true"),
    "assert_on_a_lambda": ("assert lambda: False", "a lambda is always true"),
    "comparison_without_assert": ("for n in [1]: n == 2", "Put `assert` before it"),
    "comparison_and_message_without_assert": ("1 == 2, 'differs'", "Put `assert` before it"),
    "two_comparisons_without_assert": ("1 == 2 and 1 == 3", "Put `assert` before it"),
    "all_without_assert": ("all(n == 2 for n in [1])", "Put `assert` before it"),
    "assert_on_a_list_of_comparisons": ("assert [n == 2 for n in [1]]", "even if they are all false"),
    "generator_not_run": ("(expect(n).to(2) for n in [1])", "nothing runs this generator"),
    "matcher_not_applied": ("have_len(2)", "checks nothing by itself"),
    "matches_not_asserted": ("have_len(2).matches([1])", "checks nothing by itself"),
    "returns_an_empty_list_for_false": ("items = []\nreturn items and items[0] == 1", "Write `assert`"),
    "returns_a_comparison_in_a_dict": ("return {'ok': 1 == 2}", "Write `assert`"),
    "thread_of_an_earlier_test": ("go_on.set()\nlate.join()", "an earlier test, test_cases.py::test_leaves_a_daemon"),
    "returns_false": ("return 1 == 2", "Write `assert`"),
    "returns_true": ("return 1 == 1", "Write `assert`"),
    "returns_a_comparison_and_a_message": ("return 1 == 2, 'differs'", "Write `assert`"),
    "returns_a_matcher": ("return have_len(1)", "a matcher"),
    "returns_a_generator": ("return (fails() for _ in 'a')", "a generator"),
    "returns_a_function": ("return fails", "a function"),
}
RIGHT = {
    "caught_in_the_thread": "in_a_thread(lambda: pytest.raises(AssertionError, fails_with_expect))",
    "result_raises": "with pytest.raises(AssertionError): ThreadPoolExecutor().submit(fails).result()",
    "exception_is_read": "assert ThreadPoolExecutor().submit(fails_with_expect).exception()",
    "map_raises": "with ThreadPoolExecutor() as pool, pytest.raises(AssertionError): list(pool.map(fails, [1, 2, 3]))",
    "thread_pool_raises": "with ThreadPool(2) as pool, pytest.raises(AssertionError): pool.map(fails, [1, 2])",
    "task_is_awaited": "with_a_task(catch)",
    "to_thread_raises": "with pytest.raises(AssertionError): asyncio.run(asyncio.to_thread(fails))",
    "another_error_is_ignored": "with ThreadPoolExecutor() as pool: pool.submit(refused)",
    "comparison_meant_to_raise": "with pytest.raises(TypeError): 1 < 'a'",
    "comparison_guards_a_call": "1 == 2 and fails()",
    "assert_on_a_filtered_list": "assert [n == 1 for n in [1] if n]",
    "returns_what_it_checked": "return expect([1]).to(have_len(1))",
}
OTHER_SHAPES = """
def test_unmarked_expect_in_a_thread(): in_a_thread(fails_with_expect)
def test_unmarked_return_after_a_helper(): return holds_with_expect() == 2
def test_unrelated_thread(): in_a_thread(fails)
def test_unrelated_return(): return 1 == 2

@pytest.fixture
def monitor(): in_a_thread(fails)
@check
def test_thread_of_a_fixture(monitor): pass

@check
class Old(unittest.TestCase):
    def test_unittest_returns(self): return 1 == 2
    def test_unittest_generator(self): yield
    async def test_unittest_coroutine(self): pass
    def test_unittest_right(self): pass

@check
def tset_misspelt(): pass
@check
def test_twice(): pass
@check
def test_twice(): pass
@check
class Misnamed:
    def test_inside(self): pass
class TestWithInit:
    def __init__(self): pass
    @check
    def test_method(self): pass
@check
class TestMarkedClass:
    def test_again(self): pass
    def test_again(self): pass
def test_outer():
    @check
    def test_indented(): pass
def forgetful(function): return lambda: None
@forgetful
@check
def test_lost_its_marker(): pass

@check
class Mixin:
    @check
    def test_inherited(self): pass
class TestSubclass(Mixin): pass
"""
UNCOLLECTED = ["tset_misspelt", "test_twice", "Misnamed", "TestWithInit.test_method", "TestMarkedClass.test_again"]
REQUIREMENTS = 'name = "tiny"\nversion = "1"\nfeatures.A.requirements.A-1 = { level = "core", text = "It MUST hold." }'


def python(*arguments, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", *arguments, "-p", "kubeproof"]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    """One plain pytest run of all the cases: for each test's name, the text of its failures and errors."""
    folder = tmp_path_factory.mktemp("cases")
    bodies = {name: body for name, (body, _) in WRONG.items()} | RIGHT
    tests = [f"@check\ndef test_{name}():\n{textwrap.indent(body, '    ')}\n" for name, body in bodies.items()]
    (folder / "test_cases.py").write_text(HEADER + "".join(tests) + OTHER_SHAPES)
    (folder / "kube-requirements.toml").write_text(REQUIREMENTS)
    (folder / "more_tests.py").write_text("raise SystemExit\n@requirement('A-1')\ndef test_in_another_file(): pass")
    result = python("pytest", "--junitxml=junit.xml", cwd=folder)
    assert result.returncode == 1, result.stdout + result.stderr
    found = {"the output": result.stdout}
    for case in ElementTree.parse(folder / "junit.xml").iter("testcase"):
        name = case.get("name").replace("[line ", " at line ").rstrip("]0123456789 ")
        found[name] = found.get(name, "") + "".join(child.text or "" for child in case)
    return found


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_test_does_not_pass(problems, name):
    assert WRONG[name][1] in problems[f"test_{name}"]


@pytest.mark.parametrize("name", [*RIGHT, "unittest_right", "inherited", "twice"])
def test_a_right_test_passes(problems, name):
    assert problems[f"test_{name}"] == ""


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("unmarked_expect_in_a_thread", LOST),
        ("unmarked_return_after_a_helper", "Write `assert`"),
        ("thread_of_a_fixture", LOST),
        ("unittest_returns", "Write `assert`"),
        ("unittest_generator", "a generator"),
        ("unittest_coroutine", "never awaited"),
    ],
)
def test_a_wrong_test_of_another_shape_does_not_pass(problems, name, message):
    assert message in problems[f"test_{name}"]


@pytest.mark.parametrize("name", ["unrelated_thread", "unrelated_return"])
def test_a_test_that_does_not_use_kubeproof_is_left_alone(problems, name):
    assert problems[f"test_{name}"] == ""


def test_an_ignored_error_that_is_no_assertion_is_a_warning(problems):
    line = HEADER.splitlines().index('def refused(): raise OSError("refused")') + 1
    assert f"test_cases.py:{line}: RuntimeWarning: OSError was raised in a future" in problems["the output"]


def test_exactly_the_uncollected_definitions_are_errors(problems):
    errors = {name.removesuffix(" at line") for name, text in problems.items() if name.endswith(" at line") and text}
    assert errors == {*UNCOLLECTED, "test_lost_its_marker", "test_indented", "test_in_another_file"}


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "kube-requirements.toml").write_text(REQUIREMENTS)

    def write(text, name="test_it.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        header = "import os, sys, pytest\nfrom os import _exit\ncheck = pytest.mark.kube_requirement('A-1')\n"
        (tmp_path / name).write_text(header + text)

    write("@check\ndef test_passes(): pass", "test_first.py")
    return write


@pytest.mark.parametrize(
    ("call", "status"),
    [("_exit(0)", 2), ("os._exit(256)", 2), ("os.execlp('true', 'true')", 1), ("pytest.exit('x', returncode=0)", 2)],
)
def test_a_test_cannot_end_pytest_with_status_0(suite, tmp_path, call, status):
    suite(f"@check\ndef test_it(): {call}")
    assert python("pytest", cwd=tmp_path).returncode == status


@pytest.mark.parametrize(
    "test",
    [
        "def test_unrelated(): os._exit(0)",
        "@check\ndef test_fork(): assert os.waitpid(os.fork() or _exit(0), 0)[1] == 0",
    ],
    ids=["unrelated test", "forked child"],
)
def test_other_exits_keep_status_0(suite, tmp_path, test):
    suite(test)
    assert python("pytest", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("test_it.py", "@check\ndef test_it(): os._exit(0)"),
        ("conftest.py", "os._exit(0)"),
        ("conftest.py", "sys.exit(0)"),
    ],
    ids=["os._exit in a test", "os._exit in conftest", "sys.exit in conftest"],
)
def test_an_early_exit_gives_the_command_status_2(suite, tmp_path, name, text):
    suite(text, name)
    result = python("kubeproof", "run", "--suite=.", "--", cwd=tmp_path)
    assert result.returncode == 2
    assert "exit(0) " in result.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [("test_it.py", "@check\ndef tset_it(): pass"), ("build/test_it.py", "@check\ndef test_it(): pass")],
    ids=["misnamed", "in a folder named build"],
)
def test_the_gate_refuses_an_uncollected_test_even_if_the_run_leaves_its_file_out(suite, tmp_path, name, text):
    suite(text, name)
    result = python("kubeproof", "run", "--suite=.", "--", f"--ignore={name}", cwd=tmp_path)
    assert result.returncode == 1
    assert f"A-1: {name}::" in result.stdout


def test_choosing_one_test_does_not_make_the_others_uncollected(suite, tmp_path):
    suite("@check\ndef test_one(): pass\n@check\nclass TestOther:\n    def test_two(self): pass")
    assert python("pytest", "test_it.py::test_one", cwd=tmp_path).returncode == 0


def test_a_misspelt_marker_is_a_usage_error(suite, tmp_path):
    suite("@pytest.mark.kube_requirment('A-1')\ndef test_it(): pytest.skip()")
    result = python("pytest", cwd=tmp_path)
    assert result.returncode == pytest.ExitCode.USAGE_ERROR
    assert "Did you mean kube_requirement?" in result.stderr


def test_a_thread_that_only_finalizes_an_assertion_does_not_fail_the_test(pytester):
    """The garbage collector can do that in any thread, such as one of kubeproof's own."""
    pytester.makepyfile(
        """
        import threading
        from kubeproof.matchers._assertions.assertion import Assertion

        entered = threading.Event()

        class Garbage(Assertion):
            def __init__(self): pass
            _reminder = property(lambda self: entered.set() or threading.Event().wait())

        def test_it():
            threading.Thread(target=Garbage, daemon=True).start()
            assert entered.wait(30)
        """
    )
    pytester.runpytest_subprocess("-pno:hypothesispytest", timeout=60).assert_outcomes(passed=1)
