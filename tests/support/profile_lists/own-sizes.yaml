# Guarantees and limits that are set, inherited and cleared apart, under names that have no slug.
singleuser:
  cpu: {guarantee: 0.1, limit: 2}
  memory: {guarantee: 512M, limit: 6G}
  extraResource:
    limits: {nvidia.com/gpu: 1}
  storage:
    extraVolumes: [{name: shm, emptyDir: {medium: Memory}}]
    extraVolumeMounts: [{name: shm, mountPath: /dev/shm}]
  profileList:
    - display_name: As the hub has it
    - display_name: "Guarantee only: ~1.5 CPU / 4 GB"
      description: <ul><li>Keeps the hub's limits</li></ul>
      kubespawner_override: {cpu_guarantee: 1.5, mem_guarantee: 4G}
    - display_name: Limit only
      default: true
      kubespawner_override: {cpu_limit: 6, mem_limit: 24G}
    - display_name: Größer, without limits
      kubespawner_override: {cpu_guarantee: 4, cpu_limit: null, mem_guarantee: 9G, mem_limit: null}
    - display_name: Without the hub's GPU
      kubespawner_override: {extra_resource_limits: {nvidia.com/gpu: 0}}
