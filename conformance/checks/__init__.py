"""The generic checks as a suite: `pytest --pyargs kubeproof.conformance.checks --kube-sample=FILE`."""
