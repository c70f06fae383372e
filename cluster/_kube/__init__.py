"""The `kube` client, and the handles and selections that it returns."""
