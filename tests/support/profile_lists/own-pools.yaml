# Every way to choose a pool and to ask for an accelerator, in values of a chart that wraps the hub's.
jupyterhub:
  singleuser:
    nodeSelector: {example.org/purpose: notebooks}
    profileList:
      - display_name: No GPU
        kubespawner_override: {extra_resource_limits: {nvidia.com/gpu: "0"}}
      - display_name: By two selectors
        kubespawner_override:
          node_selector: {example.org/card: l4, example.org/zone: west}
          extra_resource_limits: {nvidia.com/gpu: 1}
      - display_name: By affinity
        kubespawner_override:
          node_affinity_required:
            - matchExpressions: [{key: example.org/card, operator: In, values: [a30, a40]}]
          extra_resource_guarantees: {nvidia.com/gpu: "2"}
          extra_resource_limits: {nvidia.com/gpu: "2"}
      - display_name: By a toleration alone
        kubespawner_override:
          tolerations: [{key: example.org/course, operator: Exists, effect: NoSchedule}]
      - display_name: By the request alone, 1g.5gb
        kubespawner_override: {extra_resource_limits: {nvidia.com/mig-1g.5gb: 1}}
      - display_name: AMD
        kubespawner_override: {extra_resource_limits: {amd.com/gpu: "1"}}
      - display_name: Neuron
        kubespawner_override:
          node_selector: {example.org/purpose: null}
          extra_resource_limits: {aws.amazon.com/neuron: 1}
