import pytest

HEAVY = ("kubernetes", "hamcrest", "rich", "yaml", "jinja2", "cryptography", "aiohttp", "tenacity", "urllib3")


def run(pytester, *args):
    return pytester.runpytest_inprocess("-p", "no:cacheprovider", *args)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--kube-cluster=minikube"], "must be one of embedded, kind, existing"),
        (["--kube-cluster=existing"], "the current context is never assumed"),
        (["--kube-context=prod"], "--kube-context needs --kube-cluster=existing"),
        (["--kube-cluster=existing", "--kube-context=a", "--kube-keep"], "needs --kube-cluster=embedded or kind"),
        (["--kube-version=1.29"], "Kubernetes 1.29 is too old: the oldest supported release is 1.30."),
        (["--kube-version=latest"], "is no Kubernetes release"),
        (["--kube-timeout-scale=0"], "must be a number above 0"),
        (["--kube-timeout-scale=nan"], "must be a number above 0"),
        (["--kube-apiserver-flag=v=4"], "is no flag"),
        (["--kube-implementation=absent.toml"], "absent.toml: No such file"),
    ],
)
def test_a_bad_option_stops_the_run_and_names_the_fix(pytester, args, message):
    result = run(pytester, *args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.stderr.str()


def test_an_ini_key_is_relative_to_its_file_and_the_option_overrides_it(pytester, monkeypatch):
    from kubeproof.conformance._plugin.options import options_of

    pytester.makeini("[pytest]\nkube_artifacts = saved\nkube_timeout_scale = 2\nkube_context = for-later")
    monkeypatch.chdir(pytester.mkdir("below"))
    options = options_of(pytester.parseconfig("--kube-timeout-scale=3"))
    assert (options.artifacts, options.timeout_scale, options.cluster) == (pytester.path / "saved", 3, "embedded")


def test_a_run_that_never_uses_kubeproof_imports_nothing_heavy(project):
    project.write("test_plain.py", f"import sys\ndef test_plain(): assert not sys.modules.keys() & set({HEAVY})")
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    project.run("-p", "kubeproof")
    assert not project.state.exists()


LAUNCHES = """
import sys
from pathlib import Path

had_the_client = {}

def note(event, arguments):
    if event == "subprocess.Popen":
        had_the_client[Path(arguments[0]).name] = "kubernetes" in sys.modules

sys.addaudithook(note)

def test_order(kube):
    assert (had_the_client["kube-apiserver"], had_the_client["kube-scheduler"]) == (False, True)
"""


def test_the_client_is_imported_while_the_api_server_starts(project):
    project.write("test_order.py", LAUNCHES)
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    project.run("-p", "kubeproof")


def test_the_time_scale_reaches_the_waits(pytester):
    pytester.makepyfile("""
        from kubeproof.matchers import eventually
        def test_never(): eventually(lambda: 1, timeout=10).should(2)
    """)
    run(pytester, "--kube-timeout-scale=0.01").stdout.fnmatch_lines(["*within 0.1s*"])


def test_a_users_own_settings_override_the_plugins(pytester):
    pytester.makepyfile("""
        import pytest
        from kubeproof.matchers import configure, eventually

        @pytest.fixture(autouse=True)
        def hurry():
            with configure(time_scale=0.02):
                yield

        def test_never(): eventually(lambda: 1, timeout=10).should(2)
    """)
    run(pytester).stdout.fnmatch_lines(["*within 0.2s*"])


def test_a_wait_that_is_never_finished_fails_its_test_and_names_the_line(pytester):
    pytester.makepyfile(
        test_unfinished="""
        import pytest
        from kubeproof.matchers import eventually

        @pytest.fixture
        def wait():
            return eventually(lambda: 1)

        def test_forgets():
            eventually(lambda: 1)

        def test_finishes(wait):
            wait.should(1)

        def test_forgets_the_fixtures(wait):
            pass
        """
    )
    result = run(pytester)
    result.assert_outcomes(passed=2, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*test_unfinished.py:6*", "*test_unfinished.py:9*"])


@pytest.fixture
def run_with_marker(pytester):
    """Runs one test against a cluster that does not exist, so the test errors if it gets as far as connecting."""
    pytester.makefile(
        ".toml",
        mine='name = "mine"\nversion = "1"\nalready_running = true\ncapabilities = ["gpus"]\n'
        '[unsupported]\nwebhooks = "it has none"',
    )

    def run_test(marker, fixture):
        pytester.makepyfile(f"import pytest\n@pytest.mark.{marker}\ndef test_it({fixture}): pass")
        return run(pytester, "-rs", "--kube-implementation=mine.toml", "--kube-cluster=existing", "--kube-context=x")

    return run_test


@pytest.mark.parametrize(
    ("marker", "fixture", "reason"),
    [
        ("kube_needs('restart')", "kube", "restart: the controller is not started by kubeproof"),
        ("kube_needs('webhooks')", "kube", "webhooks: it has none"),
        ("kube_needs('tpus')", "kube", "tpus: *mine.toml does not list it under capabilities"),
        ("kube_exclusive", "kube", "disruptive: it affects the whole cluster; give --kube-disruptive"),
        ("kube_needs('gpus')", "kube_nodes", "simulated-nodes: *"),
    ],
)
def test_a_missing_capability_skips_with_the_reason(run_with_marker, marker, fixture, reason):
    result = run_with_marker(marker, fixture)
    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines([f"SKIPPED * unsupported: {reason}"])


@pytest.mark.parametrize("marker", ["kube_needs('gpus')", "kube_needs('restart', if_possible=True)"])
def test_a_listed_or_optional_capability_does_not_skip(run_with_marker, marker):
    run_with_marker(marker, "").assert_outcomes(passed=1)


def test_a_misspelt_capability_is_an_error(run_with_marker):
    result = run_with_marker("kube_needs('restrat')", "")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*no capability 'restrat'. Did you mean restart?"])


@pytest.mark.parametrize(
    ("conftest", "message"),
    [
        ("import os; os.environ['PATH'] = ''", "--kube-cluster=kind needs Docker"),
        ("import sys; sys.modules['pytest_kind'] = None", "kubeproof[kind]"),
    ],
    ids=["no Docker", "no extra"],
)
def test_kind_without_what_it_needs_says_so_in_one_line(project, conftest, message):
    # The README's test command installs no extra, so a stand-in gets the first case past the import.
    project.write(
        "conftest.py",
        f"import sys, types\nsys.modules['pytest_kind'] = types.SimpleNamespace(KindCluster=None)\n{conftest}",
    )
    project.write("test_one.py", "def test_one(kube): pass")
    output = project.run("--kube-cluster=kind", status=1)
    assert message in output.split(" ERROR at setup of test_one ")[1].splitlines()[1]
