# The demo's catalog. The hub follows each edit, whether made in the file or on its Catalog page.
currency: USD
rates: {cpu: 0.03, memory: 0.004, gpu: 2.80}  # an hour of a core, a GiB and a card

pools:
  cpu:
    labels: {pool: cpu}
  a100:
    labels: {pool: a100}
    gpu: {model: A100-80GB, mig: mixed}
  vgpu:
    labels: {pool: vgpu}
    gpu: {model: A100-80GB, mig: vgpu, profile: A100D-2-20C}
  t4:
    labels: {pool: t4}
    gpu: {model: T4, replicas: 4}
    rates: {gpu: 0.35}
  h100:
    labels: {pool: h100}
    gpu: {model: H100-80GB}
    autoscale: {max_nodes: 2}
    rates: {gpu: 6.00}

templates:
  small:
    display_name: Small
    description: Reading, writing and light analysis.
    category: CPU
    pool: cpu
    cpu: 1
    memory: 2Gi
    default: true
  large:
    display_name: Large
    description: Data frames that outgrow a laptop.
    category: CPU
    pool: cpu
    cpu: 8
    memory: 32Gi

  shared:
    display_name: Shared T4
    description: Course work and first steps with CUDA.
    category: Part of a GPU
    pool: t4
    cpu: 2
    memory: 8Gi
    gpu: {count: 1}
  slice:
    display_name: A100 slice
    description: Prototyping and inference, with 10 GB of your own.
    category: Part of a GPU
    pool: a100
    cpu: 2
    memory: 8Gi
    gpu: {mig: 1g.10gb}
  finetune:
    display_name: Double A100 slice
    description: Fine-tuning small models.
    category: Part of a GPU
    pool: a100
    cpu: 4
    memory: 16Gi
    gpu: {mig: 2g.20gb}
    shm: 2Gi
  virtual:
    display_name: Virtual A100
    description: Batch inference on a virtual machine's GPU.
    category: Part of a GPU
    pool: vgpu
    cpu: 4
    memory: 24Gi
    gpu: {count: 1}

  train:
    display_name: A100 training
    description: Long runs that need 40 GB and many data loaders.
    category: Training
    pool: a100
    cpu: 16
    memory: 64Gi
    gpu: {mig: 3g.40gb}
    shm: 8Gi
    on_request: true
  h100:
    display_name: Whole H100
    description: The largest models, on a node started for you.
    category: Training
    pool: h100
    cpu: 8
    memory: 32Gi
    gpu: {count: 1}
    shm: 8Gi
    max_hours: 8
    extend_to_hours: 24

quotas:
  default: {cpu: 8, memory: 32Gi, gpus: 1}

teams:  # the members are those of the hub's group of that name: lea and sam
  robotics: {gpus: 2, gpu_hours: 100, per: week, leads: [lea], cost_center: R-12}

approvals:
  more-memory: {memory: 16Gi, max_hours: 4, cap_hours: 12, per: week}
