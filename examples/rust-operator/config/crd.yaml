apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: banners.example.com
spec:
  group: example.com
  names: {kind: Banner, plural: banners}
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
              required: [text]
              properties:
                text: {type: string, maxLength: 1000}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                published: {type: boolean}
