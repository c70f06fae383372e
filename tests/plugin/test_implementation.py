import pytest

from kubeproof.conformance._implementation.file import MAX_BYTES, REFERENCE, ImplementationError, load_implementation

MINIMAL = 'name = "mine"\nversion = "1"\ncommand = ["./manager"]\n'
DEPLOYED = 'name = "mine"\nversion = "1"\n[deployments.web]\ncommand = ["./manager"]\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
        return load_implementation(tmp_path / "mine.toml")

    return load


def test_the_reference_controller_is_just_a_file():
    assert "kubeproof.controller" in load_implementation(REFERENCE).command


def test_a_file_saved_on_windows_reads_like_a_clean_one(load):
    assert load(MINIMAL.replace("\n", "\r\n"), "utf-8-sig") == load(MINIMAL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL + "instal = []", "unknown key 'instal'. Did you mean install?"),
        (MINIMAL + "zzz = 1", "The keys are name, version"),
        (MINIMAL.replace('"1"', "1.0"), 'version must be a string, such as "1.0"'),
        (MINIMAL.replace('["./manager"]', '"./manager -v"'), "command must be a list of arguments"),
        (MINIMAL + "already_running = true", "give either command"),
        ('name = "mine"\nversion = "1"', "give either command"),
        ("", "name is missing"),
        (MINIMAL + 'service_account = "manager"', "namespace/name"),
        (MINIMAL + '[known_failures]\nQUEUE-4 = ""', "gives each requirement a reason"),
        (MINIMAL + "[env]\nLEVEL = 2", "env must be a table of strings"),
        (MINIMAL + 'build = "make"', "build must be a list of arguments"),
        (MINIMAL + 'build = [["make"], []]', "build must be a list of arguments"),
        (MINIMAL + '[deployments.web]\ncommand = ["x"]', "and only one"),
        ('name = "mine"\nversion = "1"\n[deployments]\ncommand = ["x"]', "one table for each Deployment"),
        (DEPLOYED + "arg = []", "in [deployments.web], unknown key 'arg'. Did you mean args"),
        (DEPLOYED + "install = []", "install is a top-level key; move it above"),
        (DEPLOYED + "[deployments.other]", "in [deployments.other], command is missing"),
        (DEPLOYED.replace("web", "web.v2"), 'needs quotes: [deployments."web.v2"]'),
        (DEPLOYED + "supporting = true", "every Deployment is supporting"),
        ('ready_url = "http://x"\n' + DEPLOYED, "the Deployment's readinessProbe is used"),
        ("format = 2\n" + MINIMAL, "reads format 1"),
        (MINIMAL + "features = [", "Invalid value"),
        pytest.param(MINIMAL + "#" * MAX_BYTES, "at most", id="huge"),
        pytest.param(MINIMAL + "features = " + "[" * 5000, "nested", id="deep"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_fix(load, text, message):
    with pytest.raises(ImplementationError, match=r"mine\.toml: ") as error:
        load(text)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "commands"), [("[]", ()), ('["make", "all"]', (("make", "all"),)), ('[["a"], ["b"]]', (("a",), ("b",)))]
)
def test_build_is_one_command_or_several(load, text, commands):
    assert load(f"{MINIMAL}build = {text}").build == commands


def test_empty_args_differ_from_absent_args(load):
    assert load(DEPLOYED).deployments[0].args is None
    assert load(DEPLOYED + "args = []").deployments[0].args == ()


def test_another_encoding_is_named(load):
    with pytest.raises(ImplementationError, match="must be UTF-8"):
        load(MINIMAL, "utf-16")


def test_only_braced_variables_expand_and_only_once(load):
    expand = load(MINIMAL).expand
    assert expand("$A ${A} ${B:-b} ${A:-x} $(id)", {"A": "${B}"}) == "$A ${B} b ${B} $(id)"
    with pytest.raises(ImplementationError, match=r"KUBECONFG, which is not set\. Did you mean KUBECONFIG"):
        expand("${KUBECONFG}", {"KUBECONFIG": ""})
