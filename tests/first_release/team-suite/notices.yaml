apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notices.team.example.com
spec:
  group: team.example.com
  names: {kind: Notice, plural: notices}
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
              required: [text]
              properties:
                text: {type: string, minLength: 1}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: v1
kind: Namespace
metadata: {name: notice-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller, namespace: notice-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: notice-controller}
rules:
  - {apiGroups: [team.example.com], resources: [notices], verbs: [list, watch]}
  - {apiGroups: [team.example.com], resources: [notices/status], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: notice-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: notice-controller}
subjects:
  - {kind: ServiceAccount, name: controller, namespace: notice-system}
