apiVersion: v1
kind: Namespace
metadata:
  name: website-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
  namespace: website-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: website-operator
# As `kubeproof check` prints them.
rules:
  - apiGroups: [""]
    resources: ["configmaps"]
    verbs: ["create", "delete", "patch"]
  - apiGroups: ["example.com"]
    resources: ["websites"]
    verbs: ["list", "patch", "watch"]
  - apiGroups: ["example.com"]
    resources: ["websites/status"]
    verbs: ["patch"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: website-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: website-operator}
subjects:
  - {kind: ServiceAccount, name: operator, namespace: website-system}
