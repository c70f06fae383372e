apiVersion: zoo.kubeproof.test/v1
kind: Toy
metadata: {name: top}
spec: {size: 1, palette: colours}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: colours}
data: {colour: red}
