apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pages.example.com
spec:
  group: example.com
  names: {kind: Page, plural: pages}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [html]
              properties:
                html: {type: string, maxLength: 10000}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                published: {type: boolean}
