apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names: {kind: ClusterQueue, plural: clusterqueues}
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Active, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].reason'}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                stopPolicy: {type: string, default: None, enum: [None, Hold, HoldAndDrain]}
                queueingStrategy: {type: string, default: BestEffortFIFO, enum: [BestEffortFIFO, StrictFIFO]}
                namespaceSelector:
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {type: array, items: {type: string}}
                resourceGroups:
                  type: array
                  items:
                    type: object
                    required: [coveredResources, flavors]
                    properties:
                      coveredResources: {type: array, minItems: 1, items: {type: string}}
                      flavors:
                        type: array
                        minItems: 1
                        items:
                          type: object
                          required: [name, resources]
                          properties:
                            name: {type: string}
                            resources:
                              type: array
                              items:
                                type: object
                                required: [name, nominalQuota]
                                properties:
                                  name: {type: string}
                                  nominalQuota:
                                    x-kubernetes-int-or-string: true
                                    pattern: '^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                admissionChecksStrategy:
                  type: object
                  properties:
                    admissionChecks:
                      type: array
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string}
                          onFlavors: {type: array, items: {type: string}}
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
