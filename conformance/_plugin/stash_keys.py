"""What the plugin stores on pytest's config and on its tests."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager

    from kubeproof.conformance._plugin.context import TestContext
    from kubeproof.conformance._plugin.state import PluginState

# On the config, once a test has needed it.
STATE: "pytest.StashKey[PluginState]" = pytest.StashKey()
# On the config: why a run under faults proves nothing.
NOTHING_PROVED = pytest.StashKey[str]()

# On a test, a module or the session, while it uses a cluster.
TEST_CONTEXT: "pytest.StashKey[TestContext]" = pytest.StashKey()
# The capabilities whose absence made the test skip.
UNSUPPORTED = pytest.StashKey[list[str]]()
# The provider and version of the cluster that the test ran on.
CLUSTER = pytest.StashKey[tuple[str, str]]()
# Whether a test of another tool has a shared cluster to itself.
RUNS_ALONE = pytest.StashKey[bool]()
# How to hold a test still that runs in another process.
PAUSE: "pytest.StashKey[Callable[[], AbstractContextManager[None]]]" = pytest.StashKey()
# What a test that passed did not get to try.
CAVEATS = pytest.StashKey[list[str]]()
