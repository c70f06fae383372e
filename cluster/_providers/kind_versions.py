"""Which node image goes with which release of kind."""

import re

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._programs.sources import KIND
from kubeproof.cluster._programs.versions import OLDEST_KUBERNETES, Version, dotted, parse_version, require_supported

# The `kindest/node` images that were published with each release. Few other patch releases have an image.
_NODE_IMAGES: dict[Version, tuple[Version, ...]] = {
    (0, 23, 0): ((1, 30, 0),),
    (0, 24, 0): ((1, 31, 0),),
    (0, 25, 0): ((1, 30, 6), (1, 31, 2)),
    (0, 26, 0): ((1, 30, 8), (1, 31, 4), (1, 32, 0)),
    (0, 27, 0): ((1, 30, 10), (1, 31, 6), (1, 32, 2), (1, 33, 0)),
    (0, 29, 0): ((1, 30, 13), (1, 31, 9), (1, 32, 5), (1, 33, 1)),
    (0, 30, 0): ((1, 31, 12), (1, 32, 8), (1, 33, 4), (1, 34, 0)),
    (0, 31, 0): ((1, 31, 14), (1, 32, 11), (1, 33, 7), (1, 34, 3), (1, 35, 0)),
    (0, 32, 0): ((1, 33, 12), (1, 34, 8), (1, 35, 5), (1, 36, 1)),
    (0, 33, 0): ((1, 36, 4), (1, 37, 0)),
}
# Older releases of kind write kubeadm's v1beta3 configuration, which this release of Kubernetes removed.
_KIND_WITH_V1BETA4, _KUBERNETES_WITHOUT_V1BETA3 = (0, 32, 0), (1, 37)
# What kind prints when the node's kubeadm or containerd is newer than it knows.
_SIGNS_OF_AN_OLD_KIND = ("old API spec", "failed to detect containerd snapshotter", "unknown containerd config version")


def kubernetes_of(image: str | None) -> Version:
    """The release in one of kind's own node images. Empty for other images, whose tags may mean anything."""
    found = re.search(r"(?:^|/)kindest/node:(v[^@]+)", image or "")
    return parse_version(found[1]) if found else ()


def kind_to_fetch(kubernetes: Version) -> str:
    return dotted(max(parse_version(KIND.default_version), _first_kind_for(kubernetes)))


def node_image(kubernetes: Version, kind: Version) -> str:
    """For a minor release, the newest image that was published with this kind or an earlier one."""
    if len(kubernetes) == 2:
        images = _images_of_minor(kubernetes)
        if not images:
            raise ClusterError(
                f"kubeproof knows no node image for Kubernetes {dotted(kubernetes)}. Give --kube-version all three "
                "numbers of an image in kind's release notes, or use --kind-image."
            )
        suitable = [image for release, image in images if release <= kind]
        kubernetes = suitable[-1] if suitable else images[0][1]
    return f"kindest/node:v{dotted(kubernetes)}"


def check_image(image: str | None, kind: Version) -> None:
    """Refuse what is certain to fail. None stands for kind's default image."""
    kubernetes = kubernetes_of(image)
    require_supported(kubernetes, found_in=f"the node image {image}")
    if image is None and kind and kind < min(_NODE_IMAGES):
        raise ClusterError(
            f"kind {dotted(kind)} is too old: the oldest supported release of Kubernetes is "
            f"{dotted(OLDEST_KUBERNETES)}. {_cure(min(_NODE_IMAGES))}"
        )
    if kubernetes >= _KUBERNETES_WITHOUT_V1BETA3 and kind and kind < _KIND_WITH_V1BETA4:
        raise ClusterError(
            f"kind {dotted(kind)} is too old for {image}, whose kubeadm cannot read its configuration. "
            f"{_cure(_first_kind_for(kubernetes))}"
        )


def explain_failure(image: str | None, kind: Version, log: str) -> str | None:
    """If kind's age may be why it failed. Many newer images do work, so they are tried first."""
    needed = _first_kind_for(kubernetes_of(image))
    if kind and kind < needed:
        return f"kind {dotted(kind)} is older than {image}, and may be too old for it. {_cure(needed)}"
    if any(sign in log for sign in _SIGNS_OF_AN_OLD_KIND):
        return f"kind {dotted(kind)} is too old for this node image. Put a newer kind on PATH, or use an older image."
    return None


def _images_of_minor(kubernetes: Version) -> list[tuple[Version, Version]]:
    """Pairs of a kind release and an image's release, oldest first."""
    return [(kind, image) for kind, images in _NODE_IMAGES.items() for image in images if image[:2] == kubernetes[:2]]


def _first_kind_for(kubernetes: Version) -> Version:
    if not kubernetes:
        return ()
    return next((kind for kind, image in _images_of_minor(kubernetes) if image >= kubernetes), max(_NODE_IMAGES))


def _cure(needed: Version) -> str:
    return f"Upgrade kind to {dotted(needed)} or later, or take it off PATH so that kubeproof fetches one."
