apiVersion: v1
kind: Namespace
metadata: {name: banner-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: banner-operator, namespace: banner-system}
spec:
  selector:
    matchLabels: {app: banner-operator}
  template:
    metadata:
      labels: {app: banner-operator}
    spec:
      serviceAccountName: banner-operator
      containers:
        - name: operator
          image: banner-operator:0.1.0
