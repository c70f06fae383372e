"""The stage: a cluster with the implementation under test on it, shared by the tests of a run."""
