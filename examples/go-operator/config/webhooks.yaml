apiVersion: v1
kind: Service
metadata: {name: webhooks, namespace: webapp-system}
spec:
  selector: {app: webapp-operator}
  ports:
    - {port: 443, targetPort: webhooks}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed, namespace: webapp-system}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: webhooks, namespace: webapp-system}
spec:
  issuerRef: {name: self-signed}
  dnsNames: [webhooks.webapp-system.svc]
  secretName: webhook-certificate
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: webapp-operator
  annotations: {cert-manager.io/inject-ca-from: webapp-system/webhooks}
webhooks:
  - name: mutate.webapps.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: webhooks, namespace: webapp-system, path: /mutate-example-com-v1-webapp}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [webapps], operations: [CREATE, UPDATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: webapp-operator
  annotations: {cert-manager.io/inject-ca-from: webapp-system/webhooks}
webhooks:
  - name: validate.webapps.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: webhooks, namespace: webapp-system, path: /validate-example-com-v1-webapp}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [webapps], operations: [CREATE, UPDATE]}
