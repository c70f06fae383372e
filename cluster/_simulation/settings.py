"""Reading the settings of the simulation, as users write them."""

import ipaddress
from collections.abc import Iterable

from kubeproof._formats.names import did_you_mean

SIMULATIONS = ("volumes", "load-balancers", "jobs", "nodes")

_CHOICES = (*SIMULATIONS, "all", "none")
_FEWEST_ADDRESSES = 4


def parse_simulations(given: str | Iterable[str]) -> tuple[str, ...]:
    """Names, separated by commas or white space, as a tuple in the order of `SIMULATIONS`."""
    names = (given if isinstance(given, str) else ",".join(given)).replace(",", " ").split()
    for name in names:
        if name not in _CHOICES:
            raise ValueError(
                f"there is no simulation {name!r}.{did_you_mean(name, _CHOICES)} "
                f"Choose from {', '.join(SIMULATIONS)}; or give all or none"
            )
    if "none" in names and set(names) != {"none"}:
        raise ValueError("none cannot be combined with other simulations")
    return tuple(name for name in SIMULATIONS if name in names or "all" in names)


def check_pod_cidr(text: str) -> str:
    try:
        network = ipaddress.IPv4Network(text.strip())
    except ValueError as error:
        raise ValueError(f"{text!r} is no IPv4 range for Pods ({error}); give one such as 10.244.0.0/16") from None
    if network.num_addresses < _FEWEST_ADDRESSES:
        raise ValueError(f"the range {text} is too small for Pods; give one such as 10.244.0.0/16")
    return str(network)
