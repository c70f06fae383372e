apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: admissionchecks.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names: {kind: AdmissionCheck, plural: admissionchecks}
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Controller, type: string, jsonPath: '.spec.controllerName'}
        - {name: Active, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [controllerName]
              properties:
                controllerName:
                  type: string
                  maxLength: 253
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: field is immutable}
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
