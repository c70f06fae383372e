apiVersion: v1
kind: ServiceAccount
metadata: {name: webapp-operator, namespace: webapp-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: webapp-operator}
rules:
  - {apiGroups: [example.com], resources: [webapps], verbs: [list, watch]}
  - {apiGroups: [example.com], resources: [webapps/status, webapps/finalizers], verbs: [update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: webapp-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: webapp-operator}
subjects:
  - {kind: ServiceAccount, name: webapp-operator, namespace: webapp-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: leader-election, namespace: webapp-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: leader-election, namespace: webapp-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
  - {kind: ServiceAccount, name: webapp-operator, namespace: webapp-system}
