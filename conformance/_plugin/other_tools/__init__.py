"""`--kube-collect`: the tests of Chainsaw and KUTTL as pytest tests."""
