# Options that mix image, size, GPU and node; groups on profiles and on choices; a typed image.
singleuser:
  cpu: {guarantee: 0.25, limit: 3}
  memory: {guarantee: 768M, limit: 3G}
  storage:
    extraVolumes: [{name: shm, emptyDir: {medium: Memory}}]
    extraVolumeMounts: [{name: shm, mountPath: /dev/shm}]
  profileList:
    - display_name: Field work (R & Python)
      description: Read <a href="https://example.org/rules">the rules</a> <b>first</b>.
      default: true
      profile_options:
        image:
          display_name: Software
          unlisted_choice:
            enabled: true
            display_name: Another image
            validation_regex: "^.+:.+$"
            kubespawner_override: {image: "{value}"}
          choices:
            maps: {display_name: Maps, kubespawner_override: {image: "example/maps:3"}}
            statistics:
              display_name: Statistics
              default: true
              kubespawner_override: {image: "example/statistics:7", default_url: /rstudio}
        size:
          display_name: Size
          choices:
            modest: {display_name: Modest, kubespawner_override: {mem_guarantee: 1500M}}
            roomy:
              display_name: Roomy
              allowed_groups: [Survey-Staff]
              kubespawner_override:
                cpu_guarantee: 2.75
                cpu_limit: null
                mem_guarantee: 12884901888
                mem_limit: 12884901888
                node_selector: {example.org/machine: roomy}
        gpu:
          display_name: GPU
          choices:
            none:
              display_name: None
              kubespawner_override: {extra_resource_limits: {nvidia.com/gpu: 0}}
            one:
              display_name: One
              kubespawner_override:
                extra_resource_limits: {nvidia.com/gpu: "1"}
                environment: {NVIDIA_DRIVER_CAPABILITIES: "compute,utility"}
        node:
          display_name: Place
          choices:
            anywhere: {display_name: Anywhere, kubespawner_override: {}}
            archive:
              display_name: Beside the archive
              kubespawner_override: {node_selector: {example.org/room: archive}}
    - display_name: Marking
      slug: marking
      allowed_groups: [survey-staff, Tutors]
      profile_options:
        image:
          display_name: Year
          choices:
            first: {display_name: First, kubespawner_override: {image: "example/year:1"}}
            second: {display_name: Second, kubespawner_override: {image: "example/year:2"}}
