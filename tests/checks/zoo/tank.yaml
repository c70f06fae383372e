apiVersion: zoo.kubeproof.test/v1
kind: Tank
metadata: {name: water}
spec: {size: 1}
