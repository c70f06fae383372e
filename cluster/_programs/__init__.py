"""Finding and fetching the programs that kubeproof runs, such as etcd and kubectl."""
