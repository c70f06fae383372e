apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobsets.jobset.x-k8s.io
spec:
  group: jobset.x-k8s.io
  names: {kind: JobSet, plural: jobsets}
  scope: Namespaced
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Suspended, type: string, jsonPath: '.spec.suspend'}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              # The policies, the network and the rest are for JobSet's own controller.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                suspend: {type: boolean}
                replicatedJobs:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, template]
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      name: {type: string}
                      replicas: {type: integer, default: 1}
                      template: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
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
