apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topologies.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names: {kind: Topology, plural: topologies}
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [levels]
              properties:
                levels:
                  type: array
                  minItems: 1
                  items:
                    type: object
                    required: [nodeLabel]
                    properties:
                      nodeLabel: {type: string}
