apiVersion: v1
kind: Namespace
metadata: {name: page-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: page-operator, namespace: page-system}
spec:
  selector:
    matchLabels: {app: page-operator}
  template:
    metadata:
      labels: {app: page-operator}
    spec:
      serviceAccountName: page-operator
      containers:
        - name: operator
          image: page-operator:0.1.0
