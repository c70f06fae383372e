"""Wrong tests that pytest alone would count as passed. Tests that do not use kubeproof are not affected."""
