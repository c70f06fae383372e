apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names: {kind: Workload, plural: workloads}
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Queue, type: string, jsonPath: '.spec.queueName'}
        - {name: Reserved, type: string, jsonPath: '.status.conditions[?(@.type=="QuotaReserved")].status'}
        - {name: Admitted, type: string, jsonPath: '.status.conditions[?(@.type=="Admitted")].status'}
        - {name: Finished, type: string, jsonPath: '.status.conditions[?(@.type=="Finished")].status'}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - rule: >-
                !(has(oldSelf.status) && has(oldSelf.status.conditions)
                  && oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True'))
                || (has(self.spec) && has(self.spec.queueName) ? self.spec.queueName : '')
                  == (has(oldSelf.spec) && has(oldSelf.spec.queueName) ? oldSelf.spec.queueName : '')
              message: queueName is immutable while workload quota reserved
          properties:
            spec:
              type: object
              properties:
                active: {type: boolean, default: true}
                queueName:
                  type: string
                  maxLength: 253
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                priority: {type: integer, format: int32}
                priorityClassRef:
                  type: object
                  required: [group, kind, name]
                  properties:
                    group: {type: string, enum: [kueue.x-k8s.io, scheduling.k8s.io]}
                    kind: {type: string, enum: [WorkloadPriorityClass, PriorityClass]}
                    name: {type: string}
                podSets:
                  type: array
                  minItems: 1
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [template]
                    properties:
                      name: {type: string, default: main, maxLength: 63}
                      count: {type: integer, default: 1, minimum: 0}
                      template: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      topologyRequest:
                        type: object
                        properties:
                          required: {type: string}
                          preferred: {type: string}
                          unconstrained: {type: boolean}
                          podSetSliceRequiredTopology: {type: string}
                          podSetSliceSize: {type: integer}
                          subGroupCount: {type: integer}
                          subGroupIndexLabel: {type: string}
                          podIndexLabel: {type: string}
            status:
              type: object
              properties:
                conditions:
                  type: array
                  maxItems: 16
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
                admission:
                  type: object
                  properties:
                    clusterQueue:
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                    podSetAssignments:
                      type: array
                      items:
                        type: object
                        properties:
                          name: {type: string, default: main}
                          count: {type: integer, minimum: 0}
                          flavors: {type: object, additionalProperties: {type: string}}
                          resourceUsage: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
                          topologyAssignment:
                            type: object
                            required: [levels, slices]
                            properties:
                              levels: {type: array, items: {type: string}}
                              slices:
                                type: array
                                items:
                                  type: object
                                  required: [domainCount, podCounts, valuesPerLevel]
                                  properties:
                                    domainCount: {type: integer, minimum: 1}
                                    podCounts:
                                      type: object
                                      properties:
                                        universal: {type: integer}
                                        individual: {type: array, items: {type: integer}}
                                    valuesPerLevel:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          universal: {type: string}
                                          individual:
                                            type: object
                                            required: [roots]
                                            properties:
                                              prefix: {type: string}
                                              suffix: {type: string}
                                              roots: {type: array, items: {type: string}}
                admissionChecks:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, state, message, lastTransitionTime]
                    properties:
                      name: {type: string}
                      state: {type: string, enum: [Pending, Ready, Retry, Rejected]}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      podSetUpdates:
                        type: array
                        items:
                          type: object
                          required: [name]
                          properties:
                            name: {type: string}
                            nodeSelector: {type: object, additionalProperties: {type: string}}
