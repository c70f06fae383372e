# A JobSet for which the reference controller makes a Workload and a Slice, after all that it depends on.
# There are two partitions, since some checks have two JobSets at once.
#
#   kubeproof check --implementation controller/implementation.toml --sample examples/reference-check/job-set.yaml
apiVersion: v1
kind: Node
metadata:
  name: tpu-1
  labels:
    kubernetes.io/hostname: tpu-1
    cloud.google.com/gke-tpu-accelerator: tpu7x
    cloud.google.com/gce-topology-block: only
    cloud.google.com/gke-tpu-partition-4x4x4-id: partition-1
    cloud.google.com/gke-tpu-partition-4x4x4-state: HEALTHY
spec:
  taints: [{key: google.com/tpu, effect: NoSchedule}]
status:
  capacity: {google.com/tpu: "64", pods: "10"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: tpu-2
  labels:
    kubernetes.io/hostname: tpu-2
    cloud.google.com/gke-tpu-accelerator: tpu7x
    cloud.google.com/gce-topology-block: only
    cloud.google.com/gke-tpu-partition-4x4x4-id: partition-2
    cloud.google.com/gke-tpu-partition-4x4x4-state: HEALTHY
spec:
  taints: [{key: google.com/tpu, effect: NoSchedule}]
status:
  capacity: {google.com/tpu: "64", pods: "10"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: tpus}
spec:
  levels:
    - nodeLabel: cloud.google.com/gce-topology-block
    - nodeLabel: cloud.google.com/gke-tpu-partition-4x4x4-id
    - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: tpus}
spec:
  topologyName: tpus
  nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu7x}
  tolerations: [{key: google.com/tpu, operator: Exists, effect: NoSchedule}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: slice}
spec: {controllerName: accelerator.gke.io/slice}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: tpus}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [google.com/tpu]
      flavors:
        - name: tpus
          resources: [{name: google.com/tpu, nominalQuota: 128}]
  admissionChecksStrategy:
    admissionChecks: [{name: slice}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team}
spec: {clusterQueue: tpus}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  labels: {kueue.x-k8s.io/queue-name: team}
spec:
  replicatedJobs:
    - name: main
      replicas: 1
      template:
        spec:
          parallelism: 1
          template:
            metadata:
              annotations: {cloud.google.com/gke-tpu-slice-topology: 4x4x4}
            spec:
              restartPolicy: Never
              nodeSelector: {cloud.google.com/gke-tpu-accelerator: tpu7x}
              containers:
                - name: main
                  image: pause
                  resources:
                    limits: {google.com/tpu: "64"}
