# Five teams share three cards, at 100 GPU-hours for each team in a week.
time_zone: Europe/Berlin
currency: EUR
rates: {cpu: 0.03, memory: 0.004}

pools:
  cpu:
    labels: {pool: cpu}
  a100:
    labels: {pool: a100}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    gpu: {model: A100-80GB, mig: mixed}
    rates: {gpu: 2.80}

templates:
  small:
    pool: cpu
    cpu: {min: 1, max: 4}
    memory: {min: 2Gi, max: 16Gi}
    default: true
  slice:
    description: Prototyping and inference.
    pool: a100
    cpu: 2
    memory: 8Gi
    gpu: {mig: 1g.10gb}
    max_hours: 8
    extend_to_hours: 24
  train:
    description: Long runs that need 40 GB.
    pool: a100
    cpu: 16
    memory: 64Gi
    gpu: {mig: 3g.40gb}
    shm: 8Gi
    on_request: true
    before_stop: {command: touch ~/checkpoint-now && sleep 100, grace: 120}

quotas:
  default: {cpu: 8, memory: 32Gi, gpus: 3/7, servers: 2}
  groups:
    staff: {cpu: 32}

x-team: &team {gpus: 1, gpu_hours: 100, per: week}
teams:
  vision: {<<: *team, leads: [ann], cost_center: "4711"}
  speech: *team
  language: *team
  robotics: *team
  genomics: *team
