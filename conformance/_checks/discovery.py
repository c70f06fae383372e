"""Finding the checks, so that no list of them has to be kept."""

import pkgutil
from functools import cache
from importlib import import_module

from kubeproof.conformance._checks import definitions
from kubeproof.conformance._checks.check import Check


@cache
def all_checks() -> dict[str, Check]:
    """Every check in `definitions`, by name, in the order in which they run."""
    modules = pkgutil.iter_modules(definitions.__path__, f"{definitions.__name__}.")
    values = (value for module in modules for value in vars(import_module(module.name)).values())
    checks: dict[str, Check] = {}
    for check in sorted((it for it in values if isinstance(it, Check)), key=lambda it: (it.order, it.name)):
        if checks.setdefault(check.name, check) is not check:
            raise ValueError(f"two checks are called {check.name}")
    return checks
