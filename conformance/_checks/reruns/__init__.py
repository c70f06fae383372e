"""Running someone's own test again under faults, for `kubeproof exec --faults` and `pytest --kube-faults`.

`FaultSearch` decides which runs to make. Its caller makes each one, with the test inside `FaultInjector.injecting`.
"""
