# Change the labels' values to the names of your node groups, and max_nodes to their maximum sizes.
# Under Karpenter, the label is karpenter.sh/nodepool. A home volume stays in its zone, so give the
# groups the same one.
x-gpu-taint: &gpu-taint [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]

pools:
  cpu:
    labels: {eks.amazonaws.com/nodegroup: notebooks}
    autoscale: {max_nodes: 10}
  t4:  # g4dn.2xlarge, with the device plugin set to four time-shares
    labels: {eks.amazonaws.com/nodegroup: t4}
    tolerations: *gpu-taint
    gpu: {model: T4, replicas: 4}
    autoscale: {max_nodes: 4}
  a10g:  # g5.2xlarge
    labels: {eks.amazonaws.com/nodegroup: a10g}
    tolerations: *gpu-taint
    gpu: {model: A10G}
    autoscale: {max_nodes: 4}

templates:
  small: {pool: cpu, cpu: 1, memory: 2Gi, default: true}
  shared: {pool: t4, cpu: 1.5, memory: 6Gi, gpu: 1, description: A T4 that up to four share.}
  a10g: {pool: a10g, cpu: 6, memory: 24Gi, gpu: 1, shm: 4Gi, max_hours: 12, description: A whole A10G.}

quotas:
  default: {cpu: 8, memory: 32Gi, gpus: 1}
