apiVersion: v1
kind: ServiceAccount
metadata: {name: page-operator, namespace: page-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: page-operator}
rules:
  - {apiGroups: [example.com], resources: [pages], verbs: [get, list, watch]}
  - {apiGroups: [example.com], resources: [pages/status], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: page-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: page-operator}
subjects:
  - {kind: ServiceAccount, name: page-operator, namespace: page-system}
