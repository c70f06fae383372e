"""What the plugin stores on pytest's config and on its tests."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from kubeproof.conformance._plugin.context import TestContext
    from kubeproof.conformance._plugin.state import PluginState

# On the config, once a test has needed it.
STATE: "pytest.StashKey[PluginState]" = pytest.StashKey()

# On a test, a module or the session, while it uses a cluster.
TEST_CONTEXT: "pytest.StashKey[TestContext]" = pytest.StashKey()
# The capabilities whose absence made the test skip.
UNSUPPORTED = pytest.StashKey[list[str]]()
# The provider and version of the cluster that the test ran on.
CLUSTER = pytest.StashKey[tuple[str, str]]()
# What a test that passed did not get to try.
CAVEATS = pytest.StashKey[list[str]]()
