"""A cluster that someone else made, reached through a context that the user names."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kubernetes.config.config_exception import ConfigException

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster._client import REQUEST_ERRORS, Api
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._kubeconfig import read_context, users_files, write_kubeconfig
from kubeproof.cluster._programs.versions import parse_version, require_supported
from kubeproof.cluster._providers.spec import ClusterSpec, StartedCluster

_PROBE_DEADLINE = 15.0


@contextmanager
def existing_cluster(spec: ClusterSpec, folder: Path) -> Iterator[StartedCluster]:
    assert spec.context is not None
    cluster, user = read_context(users_files(), spec.context)
    # With this context alone in it, no tool that is given the file can reach another cluster.
    kubeconfig = write_kubeconfig(folder / "kubeconfig", cluster=cluster, user=user)
    try:
        _check_user(user)
        with closing(Api(kubeconfig)) as api:
            api.transport.send("GET", "/api", timeout=_PROBE_DEADLINE)
            require_supported(parse_version(api.server_version()), found_in=f"the context {spec.context!r}")
    except (*REQUEST_ERRORS, ConfigException, OSError) as error:
        raise ClusterError(
            f"The context {spec.context!r} cannot be used: {error}\n"
            f"Check that this works: kubectl --context {spec.context} get namespaces"
        ) from None
    yield StartedCluster(kubeconfig, spec.webhook_host)


def _check_user(user: Obj) -> None:
    """The official client would ignore these problems, and connect without impersonation or anonymously."""
    if any(key == "as" or key.startswith("as-") for key in user):
        raise ConfigException("it impersonates a user, which kubeproof cannot. Name a context that does not")
    if (command := dig(user, "exec", "command")) and not shutil.which(command):
        raise ConfigException(f"its credential plugin {command} is not installed")
