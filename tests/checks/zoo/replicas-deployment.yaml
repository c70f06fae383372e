apiVersion: v1
kind: ServiceAccount
metadata: {name: zoo-replicas, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: zoo-replicas}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: zoo-replicas, namespace: default}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zoo-replicas, namespace: default}
spec:
  selector:
    matchLabels: {app: zoo-replicas}
  template:
    metadata:
      labels: {app: zoo-replicas}
    spec:
      serviceAccountName: zoo-replicas
      containers:
        - name: manager
          image: none
