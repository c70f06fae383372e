apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: ready-or-not}
spec:
  steps:
    - try:
        - apply: {file: ../toy.yaml}
        - apply:
            resource:
              apiVersion: v1
              kind: Event
              metadata: {name: warning}
              involvedObject: {kind: Toy, name: top, namespace: ($namespace)}
              type: Warning
              reason: Wobbling
        - assert:
            timeout: 2s
            resource: {apiVersion: zoo.kubeproof.test/v1, kind: Toy, metadata: {name: top}, status: {phase: Broken}}
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: skipped
  annotations: {kubeproof.test/requirements: "TOY-1, TOY-2"}
spec:
  skip: true
  steps: [{try: [{script: {content: "true"}}]}]
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: excluded}
spec:
  steps: [{try: [{script: {content: "false"}}]}]
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: scenarios}
spec:
  scenarios:
    - bindings: [{name: program, value: "true"}]
    - bindings: [{name: program, value: "false"}]
  steps: [{try: [{script: {env: [{name: PROGRAM, value: ($program)}], content: $PROGRAM}}]}]
