"""The pytest plugin, reports, the gate and the generic checks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kubeproof.conformance._stage.controller import Controller

__all__ = ["Controller"]

# Every pytest run imports this package, so its names are imported on first use.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from kubeproof.conformance._stage.controller import Controller

        return Controller
