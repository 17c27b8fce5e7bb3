# Change the labels' values to the names of your node pools, and max_nodes to their autoscaler's.
x-gpu-taint: &gpu-taint [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]

pools:
  cpu:
    labels: {cloud.google.com/gke-nodepool: notebooks}
    autoscale: {max_nodes: 10}
  l4:  # g2-standard-8
    labels: {cloud.google.com/gke-nodepool: l4}
    tolerations: *gpu-taint
    gpu: {model: L4}
    autoscale: {max_nodes: 4}
  a100:  # a2-highgpu-1g, made with gpu-partition-size=1g.5gb
    labels: {cloud.google.com/gke-nodepool: a100}
    tolerations: *gpu-taint
    gpu: {model: A100-40GB, mig: single, profile: 1g.5gb}
    autoscale: {max_nodes: 2}

templates:
  small: {pool: cpu, cpu: 1, memory: 2Gi, default: true}
  slice: {pool: a100, cpu: 1.5, memory: 10Gi, gpu: 1, description: A seventh of an A100.}
  l4: {pool: l4, cpu: 6, memory: 24Gi, gpu: 1, shm: 4Gi, max_hours: 12, description: A whole L4.}

quotas:
  default: {cpu: 8, memory: 32Gi, gpus: 1}
