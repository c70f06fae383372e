apiVersion: v1
kind: Namespace
metadata: {name: kubeproof-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller, namespace: kubeproof-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubeproof-controller}
rules:
  # What it watches.
  - {apiGroups: [""], resources: [namespaces, pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, clusterqueues, localqueues, resourceflavors, topologies, workloadpriorityclasses]
    verbs: [list, watch]
  # What it writes.
  - {apiGroups: [""], resources: [events, pods/binding], verbs: [create]}
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch, patch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [get, list, watch, create, patch, delete]}
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks/status, clusterqueues/status, localqueues/status, workloads/status]
    verbs: [patch]
  - {apiGroups: [accelerator.gke.io], resources: [slices], verbs: [get, list, watch, create, delete]}
  # The other owners of a Pod that it may read. Deployments, CronJobs and third parties' kinds are left out on purpose.
  - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubeproof-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubeproof-controller}
subjects:
  - {kind: ServiceAccount, name: controller, namespace: kubeproof-system}
