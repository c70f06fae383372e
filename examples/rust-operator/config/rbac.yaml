apiVersion: v1
kind: ServiceAccount
metadata: {name: banner-operator, namespace: banner-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: banner-operator}
rules:
  - {apiGroups: [example.com], resources: [banners], verbs: [list, watch]}
  - {apiGroups: [example.com], resources: [banners/status], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: banner-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: banner-operator}
subjects:
  - {kind: ServiceAccount, name: banner-operator, namespace: banner-system}
