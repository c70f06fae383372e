apiVersion: zoo.kubeproof.test/v1
kind: Park
metadata: {name: central}
spec: {size: 1}
