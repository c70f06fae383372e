apiVersion: zoo.kubeproof.test/v1
kind: Toy
metadata: {name: top}
status: {phase: Broken}
---
apiVersion: kuttl.dev/v1beta1
kind: TestAssert
timeout: 2
