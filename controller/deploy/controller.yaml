apiVersion: v1
kind: Service
metadata: {name: controller, namespace: kubeproof-system}
spec:
  selector: {app.kubernetes.io/name: kubeproof-controller}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: kubeproof-system}
spec:
  # There is no leader election, and two controllers could each give out the same quota.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: kubeproof-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kubeproof-controller}
    spec:
      serviceAccountName: controller
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: kubeproof-controller:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - --host=0.0.0.0
            - --health-port=8081
            - --metrics-port=8080
            - --webhook-host=0.0.0.0
            - --webhook-port=9443
            - --cert-dir=/certs
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: certs, mountPath: /certs, readOnly: true}
      volumes:
        - name: certs
          secret: {secretName: controller-tls}
