"""The environment variables that a controller inherits from kubeproof's own process."""

import os

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def inherited_variables() -> dict[str, str]:
    # Inside a Pod these would lead a client to the cluster that the tests themselves run in.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KUBERNETES_SERVICE_")}
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in inherited):
        # Our clusters and the fault proxy are on loopback. Go never uses a proxy for that; other languages do.
        given = [host for name in ("NO_PROXY", "no_proxy") for host in inherited.get(name, "").split(",") if host]
        exempt = "*" if "*" in given else ",".join(dict.fromkeys([*given, *_LOOPBACK]))
        inherited |= {"NO_PROXY": exempt, "no_proxy": exempt}
    return {"PYTHONUNBUFFERED": "1", **inherited}
