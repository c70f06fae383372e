apiVersion: kuttl.dev/v1beta1
kind: TestStep
metadata:
  labels: {kubeproof.test/requirements: TOY-2}
commands:
  - command: kubectl delete toy top
    namespaced: true
