"""The options, their ini keys, and the markers."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pytest

if TYPE_CHECKING:
    from kubeproof.conformance._implementation import Implementation

_CLUSTERS = ("embedded", "kind", "existing")

# Name: its type, the name of its value, and its help.
_OPTIONS: dict[str, tuple[Literal["string", "bool", "linelist"], str, str]] = {
    "cluster": ("string", "embedded|kind|existing", "Where tests run. Default: embedded."),
    "context": ("string", "NAME", "The kubeconfig context of the existing cluster, which requires it."),
    "version": ("string", "X.Y[.Z]", "The Kubernetes release of an embedded or kind cluster."),
    "apiserver_flag": ("linelist", "FLAG", "A further API server flag: --kube-apiserver-flag=--v=4. Repeatable."),
    "keep": ("bool", "", "Reuse the kept cluster, or start one and leave it up."),
    "simulate": ("string", "LIST", "Simulate volumes, load-balancers, jobs, nodes, or all. Default: none."),
    "pod_cidr": ("string", "CIDR", "The range of simulated Pods' addresses. Default: one that has no route here."),
    "disruptive": ("bool", "", "On an existing cluster, also run tests that change cluster-wide behaviour."),
    "webhook_host": ("string", "ADDRESS", "The address at which an existing cluster can reach this machine."),
    "kind_config": ("string", "FILE", "A kind configuration file."),
    "load_image": ("linelist", "IMAGE", "A local Docker image to load into the kind cluster. Repeatable."),
    "pod_image": ("string", "IMAGE", "What the kube_pod_image fixture gives. Default: busybox:1.37."),
    "timeout_scale": ("string", "FACTOR", "Stretch every timeout, for a slow machine. Default: 1."),
    "implementation": ("string", "FILE", "The TOML file of the controller under test. Default: the reference one."),
    "collect": ("string", "LIST", "Also collect the tests of chainsaw, kuttl, or both."),
    "faults": ("bool", "", "Run each test that passed again, with faults in the controller's way."),
    "fault": ("linelist", "FAULT", "Try only this fault, as in a replay. Repeatable."),
    "fault_budget": ("string", "N", "The most runs with new faults, for each test. Default: 6."),
    "fault_seed": ("string", "N", "Choose other faults. Default: 0."),
    "report": ("string", "DIR", "Write the conformance report into this folder."),
    "artifacts": ("string", "DIR", "On failure, save the test's objects and the cluster's logs in this folder."),
}
_PATHS = ("kind_config", "implementation", "report", "artifacts")
# An option that would have no effect on the chosen cluster is refused.
_ONLY_FOR = {
    "context": ("existing",),
    "webhook_host": ("existing",),
    "keep": ("embedded", "kind"),
    "version": ("embedded", "kind"),
    "apiserver_flag": ("embedded", "kind"),
    "kind_config": ("kind",),
    "load_image": ("kind",),
}
_MARKERS = (
    "kube_requirement(*ids): the requirements that this test checks.",
    "kube_needs(*capabilities, if_possible=False): skip as unsupported unless the run has these capabilities.",
    "kube_exclusive: the test changes cluster-wide behaviour, so it runs alone on its cluster.",
)


class Options(NamedTuple):
    cluster: Literal["embedded", "kind", "existing"]
    context: str | None
    version: str | None
    apiserver_flag: list[str]
    keep: bool
    simulate: tuple[str, ...]
    pod_cidr: str | None
    disruptive: bool
    webhook_host: str | None
    kind_config: Path | None
    load_image: list[str]
    pod_image: str
    timeout_scale: float
    implementation: Path | None
    collect: str | None
    faults: bool
    fault: list[str]
    fault_budget: str | None
    fault_seed: str | None
    report: Path | None
    artifacts: Path | None


_PARSED = pytest.StashKey[Options]()
# The `kubeproof` command sets this when its own arguments describe the controller.
IMPLEMENTATION = pytest.StashKey["Implementation"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kubeproof", "kubeproof (all but --kube-shard have an ini key, such as kube_cluster)")
    for name, (kind, metavar, text) in _OPTIONS.items():
        how: dict[str, Any] = {"action": "store_true"} if kind == "bool" else {"metavar": metavar}
        group.addoption(
            _flag(name), default=None, help=text, **({"action": "append"} if kind == "linelist" else {}) | how
        )
        parser.addini(f"kube_{name}", text, type=kind)


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    options_of(config)


def options_of(config: pytest.Config) -> Options:
    if _PARSED not in config.stash:
        config.stash[_PARSED] = _parse(config)
    return config.stash[_PARSED]


def implementation_of(config: pytest.Config) -> "Implementation | None":
    """The controller that the user named, or None if the run is to use the reference controller."""
    if IMPLEMENTATION not in config.stash and (path := options_of(config).implementation):
        from kubeproof.conformance._implementation import ImplementationError, load_implementation

        try:
            config.stash[IMPLEMENTATION] = load_implementation(path)
        except ImplementationError as error:
            raise pytest.UsageError(str(error)) from None
    return config.stash.get(IMPLEMENTATION, None)


def given_on_command_line(config: pytest.Config, *, but: tuple[str, ...]) -> list[str]:
    """These options, to be given again."""
    given = {name: value for name in _OPTIONS if name not in but and (value := config.getoption(f"kube_{name}"))}
    return [
        _flag(name) if each is True else f"{_flag(name)}={each}"
        for name, value in given.items()
        for each in (value if isinstance(value, list) else [value])
    ]


def _parse(config: pytest.Config) -> Options:
    values = {name: _value(config, name) for name in _OPTIONS}
    cluster = values["cluster"] = values["cluster"] or "embedded"
    values["pod_image"] = values["pod_image"] or "busybox:1.37"
    try:
        _check_fit(config, cluster, values)
        if values["version"] or values["apiserver_flag"]:
            from kubeproof.cluster._internal import check_flag, check_version

            values["version"] = values["version"] and check_version(values["version"])
            values["apiserver_flag"] = list(map(check_flag, values["apiserver_flag"]))
        values["simulate"] = values["simulate"] or ()
        if values["simulate"] or values["pod_cidr"]:
            from kubeproof.cluster._internal import check_pod_cidr, parse_simulations

            values["simulate"] = parse_simulations(values["simulate"])
            values["pod_cidr"] = values["pod_cidr"] and check_pod_cidr(values["pod_cidr"])
        values["timeout_scale"] = _scale(values["timeout_scale"] or "1")
    except ValueError as error:
        raise pytest.UsageError(f"kubeproof: {error}.") from None
    return Options(**values)


def _value(config: pytest.Config, name: str) -> Any:
    given, base = config.getoption(f"kube_{name}"), config.invocation_params.dir
    if given is None:
        given, base = config.getini(f"kube_{name}"), config.inipath.parent if config.inipath else base
    if given == "":
        return None
    return base / Path(given).expanduser() if name in _PATHS else given


def _check_fit(config: pytest.Config, cluster: str, values: dict[str, Any]) -> None:
    if cluster not in _CLUSTERS:
        raise ValueError(f"--kube-cluster must be one of {', '.join(_CLUSTERS)}, not {cluster!r}")
    if cluster == "existing" and not values["context"]:
        raise ValueError("--kube-cluster=existing needs --kube-context=NAME; the current context is never assumed")
    for name, clusters in _ONLY_FOR.items():
        # An ini file may hold the settings for several kinds of cluster.
        if config.getoption(f"kube_{name}") and cluster not in clusters:
            raise ValueError(f"{_flag(name)} needs --kube-cluster={' or '.join(clusters)}")


def _scale(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"--kube-timeout-scale must be a number above 0, not {text!r}")


def _flag(name: str) -> str:
    return f"--kube-{name.replace('_', '-')}"
