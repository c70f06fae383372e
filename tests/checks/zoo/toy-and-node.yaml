apiVersion: zoo.kubeproof.test/v1
kind: Toy
metadata: {name: top}
spec: {size: 1}
---
apiVersion: v1
kind: Node
metadata: {name: zoo}
