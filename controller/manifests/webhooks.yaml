apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: kubeproof-controller}
webhooks:
  - name: pods.kubeproof.test
    clientConfig:
      service: {namespace: kubeproof-system, name: controller, path: /mutate/pods}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    # A cluster must be able to start Pods, this controller's among them, while the controller is down.
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: jobs.kubeproof.test
    clientConfig:
      service: {namespace: kubeproof-system, name: controller, path: /mutate/jobs}
    rules:
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}
      - {apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [CREATE]}
    # A job that slips by is suspended by the reconciler instead.
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: None
    admissionReviewVersions: [v1]
