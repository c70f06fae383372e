apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names: {kind: LocalQueue, plural: localqueues}
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: ClusterQueue, type: string, jsonPath: '.spec.clusterQueue'}
        - {name: Active, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
      schema:
        openAPIV3Schema:
          type: object
          # On the root, so that it also holds when the whole of `spec` comes or goes.
          x-kubernetes-validations:
            - rule: >-
                (has(self.spec) && has(self.spec.clusterQueue)) == (has(oldSelf.spec) && has(oldSelf.spec.clusterQueue))
              fieldPath: .spec.clusterQueue
              message: field is immutable
          properties:
            spec:
              type: object
              properties:
                clusterQueue:
                  type: string
                  maxLength: 253
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: field is immutable}
                stopPolicy: {type: string, default: None, enum: [None, Hold, HoldAndDrain]}
            status:
              type: object
              properties:
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string, maxLength: 316}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer}
                pendingWorkloads: {type: integer}
                reservingWorkloads: {type: integer}
                admittedWorkloads: {type: integer}
