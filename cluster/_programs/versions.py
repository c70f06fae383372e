"""Version numbers, and the Kubernetes releases that kubeproof supports."""

import re

from kubeproof.cluster._errors import ClusterError

DEFAULT_VERSION = "1.34.3"

# The first release that serves aggregated discovery as apidiscovery.k8s.io/v2.
OLDEST_KUBERNETES = (1, 30)

Version = tuple[int, ...]


def parse_version(text: str) -> Version:
    """The first version in a text, such as (1, 33, 4) for `Kubernetes v1.33.4-eks`. Empty if there is none.

    A build from source calls itself 0.0.0, which counts as none.
    """
    found = re.search(r"\d+\.\d+(\.\d+)?", text)
    return tuple(map(int, found[0].split("."))) if found and found[0] != "0.0.0" else ()


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def is_release(release: str, wanted: str) -> bool:
    """Whether `1.34.3` is what `1.34` or `1.34.3` asks for."""
    return f"{release}.".startswith(f"{wanted}.")


def explain_if_too_old(kubernetes: Version) -> str | None:
    if kubernetes and kubernetes < OLDEST_KUBERNETES:
        return (
            f"Kubernetes {dotted(kubernetes)} is too old: the oldest supported release is {dotted(OLDEST_KUBERNETES)}"
        )
    return None


def require_supported(kubernetes: Version, *, found_in: str) -> None:
    if explanation := explain_if_too_old(kubernetes):
        raise ClusterError(f"{explanation}. It was found in {found_in}.")
