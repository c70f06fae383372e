"""`--kube-faults`: running each test that passed again, under faults."""
