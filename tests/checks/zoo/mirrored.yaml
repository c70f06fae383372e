apiVersion: v1
kind: ConfigMap
metadata:
  name: menu
  annotations: {zoo.kubeproof.test/mirror: "true"}
data: {dish: soup}
