"""What the plugin notes on a test, for the report."""

import pytest

# The capabilities whose absence made the test skip.
UNSUPPORTED = pytest.StashKey[list[str]]()
# The kind and version of the cluster that the test ran on.
CLUSTER = pytest.StashKey[tuple[str, str]]()
# What a test that passed did not get to try.
CAVEATS = pytest.StashKey[list[str]]()
