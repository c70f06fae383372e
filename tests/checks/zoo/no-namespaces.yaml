apiVersion: v1
kind: ServiceAccount
metadata: {name: zoo, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: zoo}
rules:
  - {apiGroups: [zoo.kubeproof.test], resources: ["*"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: zoo}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zoo}
subjects:
  - {kind: ServiceAccount, name: zoo, namespace: default}
