apiVersion: zoo.kubeproof.test/v1
kind: Toy
metadata: {name: top}
