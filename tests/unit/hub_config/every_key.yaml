time_zone: Europe/Berlin
currency: EUR
mode: observe
pilot_groups: [early]
rates: {cpu: 0.03, memory: 0.004, gpu: 1}
pools:
  a100:
    labels: {pool: a100}
    tolerations:
      - {key: sku, operator: Equal, value: gpu, effect: NoExecute, tolerationSeconds: 5}
      - {operator: Exists}
    gpu: {model: A100-80GB, mig: mixed, pack: false}
    rates: {gpu: 2.80}
    hours:
      open: 06:00-24:00
      days: [mon-fri]
      holidays: [12-25]
      keep: 20%
      batch: {namespaces: [batch], notice_minutes: 15}
  single: {gpu: {model: H100-NVL, mig: single, profile: 1g.12gb}}
  t4: {gpu: {model: T4, replicas: 4, renamed: true, resource: nvidia.com/gpu}, autoscale: {max_nodes: 8}}
templates:
  small:
    display_name: Small
    description: For reading.
    category: CPU
    default: true
    cpu: {min: 1, max: 4, default: 2}
    memory: {guarantee: 2Gi, limit: 4Gi}
    images: {base: "base:1", torch: {image: "torch:2", display_name: Torch, default: true}}
    environment: {A: b}
    hours: 08:00-18:00
  train:
    pool: a100
    groups: [staff]
    on_request: true
    cpu: 3500m
    memory: 8 GiB
    gpu: {count: 1, mig: 3G.40GB}
    resources: {example.org/fpga: 1}
    image: torch
    shm: 1Gi
    rate: 2.50
    max_hours: 8
    extend_to_hours: 24
    before_stop: {command: [sh, save.sh], grace: 60}
    idle: {after_minutes: 30}
  seventh: {pool: single, gpu: 1, before_stop: save.sh, groups: course, idle: 45}
  shared: {pool: t4, gpu: 1}
quotas:
  default: {cpu: 8, memory: 32Gi, gpus: 3/7, servers: 2, gpu_hours: 20, per: week, when_spent: stop}
  groups:
    staff: {cpu: Unlimited, cpu_hours: 100}
    course: {slices: {1g.10gb: 1}, cost: 50, per: {start: 2027-04-12, end: 2027-07-23}}
  users:
    ann: {gpus_by_pool: {a100: 1}}
teams:
  vision: {gpu_hours: 100, per: Month, group: cv, leads: [ann], cost_center: 4711}
approvals:
  more: {groups: [staff], templates: [train], max_hours: 4, cap_hours: 12, per: week, only_when_free: yes}
waitlist: {hold_minutes: 5, max_hours: 12}
bookings: {lapse_minutes: 20, warm_minutes: 10}
