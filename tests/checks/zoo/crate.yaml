apiVersion: zoo.kubeproof.test/v1
kind: Crate
metadata: {name: apples}
spec: {size: 1, image: "apple:1", palette: colours}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: colours}
data: {colour: red}
