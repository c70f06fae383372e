apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: slices.accelerator.gke.io
spec:
  group: accelerator.gke.io
  names: {kind: Slice, plural: slices}
  scope: Cluster
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Topology, type: string, jsonPath: '.spec.topology'}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [type, topology, partitionIds]
              properties:
                type: {type: string, enum: [v6e, tpu7x]}
                topology: {type: string, pattern: '^\d+x\d+(x\d+)?$'}
                partitionIds: {type: array, minItems: 1, items: {type: string}}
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
