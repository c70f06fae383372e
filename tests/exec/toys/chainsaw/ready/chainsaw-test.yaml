apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: ready
  labels: {kubeproof.test/requirements: TOY-1}
spec:
  steps:
    - try:
        - apply: {file: ../toy.yaml}
        - assert: {file: ../ready.yaml}
