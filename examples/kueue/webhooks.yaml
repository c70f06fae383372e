# Kueue's webhooks for the kinds that the suites use. kubeproof points each service at the local process.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: kueue}
webhooks:
  - name: jobs.mutate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /mutate-batch-v1-job}
    rules:
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs]
        operations: [CREATE]
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: jobsets.mutate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /mutate-jobset-x-k8s-io-v1alpha2-jobset}
    rules:
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: [v1alpha2]
        resources: [jobsets]
        operations: [CREATE]
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: clusterqueues.mutate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /mutate-kueue-x-k8s-io-v1beta2-clusterqueue}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        resources: [clusterqueues]
        operations: [CREATE]
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: resourceflavors.mutate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /mutate-kueue-x-k8s-io-v1beta2-resourceflavor}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        resources: [resourceflavors]
        operations: [CREATE]
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: workloads.mutate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /mutate-kueue-x-k8s-io-v1beta2-workload}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        resources: [workloads]
        operations: [CREATE]
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: kueue}
webhooks:
  - name: jobs.validate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /validate-batch-v1-job}
    rules:
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs]
        operations: [CREATE, UPDATE]
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: jobsets.validate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /validate-jobset-x-k8s-io-v1alpha2-jobset}
    rules:
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: [v1alpha2]
        resources: [jobsets]
        operations: [CREATE, UPDATE]
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: clusterqueues.validate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /validate-kueue-x-k8s-io-v1beta2-clusterqueue}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        resources: [clusterqueues]
        operations: [CREATE, UPDATE]
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: resourceflavors.validate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /validate-kueue-x-k8s-io-v1beta2-resourceflavor}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        resources: [resourceflavors]
        operations: [CREATE, UPDATE]
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: workloads.validate.kueue.example.com
    clientConfig:
      service: {namespace: kueue-system, name: kueue, path: /validate-kueue-x-k8s-io-v1beta2-workload}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        resources: [workloads, workloads/status]
        operations: [CREATE, UPDATE]
    sideEffects: None
    admissionReviewVersions: [v1]
