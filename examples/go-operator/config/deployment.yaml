apiVersion: v1
kind: Namespace
metadata: {name: webapp-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: webapp-operator, namespace: webapp-system}
spec:
  selector:
    matchLabels: {app: webapp-operator}
  template:
    metadata:
      labels: {app: webapp-operator}
    spec:
      serviceAccountName: webapp-operator
      containers:
        - name: operator
          image: webapp-operator:0.1.0
          args: [--leader-elect]
          ports:
            - {name: webhooks, containerPort: 9443}
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
          volumeMounts:
            - {name: certificate, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
      volumes:
        - name: certificate
          secret: {secretName: webhook-certificate}
