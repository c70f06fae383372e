"""The reference controller. Run it with `python -m kubeproof.controller`; nothing here is meant to be imported."""

__all__: list[str] = []
