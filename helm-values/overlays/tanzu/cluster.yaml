# A workload cluster for the mainstream preset. Apply it in the Supervisor's vSphere Namespace.
# For another preset, take the pools' replicas from the comments in its catalog.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: hubslice
spec:
  clusterNetwork:
    pods: {cidrBlocks: [192.168.0.0/16]}
    services: {cidrBlocks: [10.96.0.0/12]}
    serviceDomain: cluster.local
  topology:
    # Set the class, the version and the storage policy to ones that your Supervisor has.
    class: builtin-generic-v3.4.0
    classNamespace: vmware-system-vks-public
    version: v1.33.6+vmware.1-fips
    variables:
      - {name: vmClass, value: guaranteed-large}
      - {name: storageClass, value: &policy vsan-default-storage-policy}
      - name: vsphereOptions
        value:
          persistentVolumes: {defaultStorageClass: *policy}
    controlPlane:
      replicas: 3
      metadata: &ubuntu  # NVIDIA's GPU operator has no driver for the default, Photon OS
        annotations: {run.tanzu.vmware.com/resolve-os-image: os-name=ubuntu}
    workers:
      machineDeployments:
        - name: core
          class: node-pool
          replicas: 1
          metadata: *ubuntu
          variables:
            overrides:
              - name: node
                value:
                  labels: {hub.jupyter.org/node-purpose: core}
        - name: cpu
          class: node-pool
          replicas: 2
          metadata: *ubuntu
          variables:
            overrides:
              - {name: vmClass, value: hubslice-cpu}
              - name: node
                value:
                  labels: {pool: cpu}
        - name: gpu-train-medium
          class: node-pool
          replicas: 2
          metadata: *ubuntu
          variables:
            overrides:
              - {name: vmClass, value: hubslice-gpu-train-medium}
              - name: node
                value:
                  labels: {pool: gpu-train-medium}
                  taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
        - name: gpu-train-large
          class: node-pool
          replicas: 2
          metadata: *ubuntu
          variables:
            overrides:
              - {name: vmClass, value: hubslice-gpu-train-large}
              - name: node
                value:
                  labels: {pool: gpu-train-large}
                  taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
        - name: gpu-infer-small
          class: node-pool
          replicas: 2
          metadata: *ubuntu
          variables:
            overrides:
              - {name: vmClass, value: hubslice-gpu-infer-small}
              - name: node
                value:
                  labels: {pool: gpu-infer-small}
                  taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
        - name: gpu-infer-medium
          class: node-pool
          replicas: 2
          metadata: *ubuntu
          variables:
            overrides:
              - {name: vmClass, value: hubslice-gpu-infer-medium}
              - name: node
                value:
                  labels: {pool: gpu-infer-medium}
                  taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
