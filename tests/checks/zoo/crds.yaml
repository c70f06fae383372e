apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: toys.zoo.kubeproof.test}
spec:
  group: zoo.kubeproof.test
  names: {kind: Toy, plural: toys}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: parks.zoo.kubeproof.test}
spec:
  group: zoo.kubeproof.test
  names: {kind: Park, plural: parks}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: signs.zoo.kubeproof.test}
spec:
  group: zoo.kubeproof.test
  names: {kind: Sign, plural: signs}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tanks.zoo.kubeproof.test}
spec:
  group: zoo.kubeproof.test
  names: {kind: Tank, plural: tanks}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: leases.zoo.kubeproof.test}
spec:
  group: zoo.kubeproof.test
  names: {kind: Lease, plural: leases}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: crates.zoo.kubeproof.test}
spec:
  group: zoo.kubeproof.test
  names: {kind: Crate, plural: crates}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [size, image]
              properties:
                size: {type: integer, minimum: 0, maximum: 4}
                image: {type: string, pattern: '^[a-z]+:[0-9]+$'}
                palette: {type: string}
                finish: {type: string, enum: [matt, gloss], default: matt}
                packing:
                  type: object
                  properties:
                    labels: {type: object, additionalProperties: {type: string}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
