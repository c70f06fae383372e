apiVersion: zoo.kubeproof.test/v1
kind: Sign
metadata: {name: exit}
spec: {size: 1}
