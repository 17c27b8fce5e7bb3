# A VM class for each pool of the presets, for the Supervisor's vSphere Namespace. Where classes are
# managed in vCenter, enter these figures there. All memory is reserved, as a vGPU requires.
apiVersion: vmoperator.vmware.com/v1alpha2
kind: VirtualMachineClass
metadata:
  name: hubslice-cpu
spec:
  hardware:
    cpus: 36
    memory: 72Gi
  policies:
    resources:
      requests: {memory: 72Gi}
---
apiVersion: vmoperator.vmware.com/v1alpha2
kind: VirtualMachineClass
metadata:
  name: hubslice-gpu-train-medium
spec:
  hardware:
    cpus: 20
    memory: 72Gi
    devices:
      vgpuDevices: [{profileName: grid_a100d-3-40c}]
  policies:
    resources:
      requests: {memory: 72Gi}
---
apiVersion: vmoperator.vmware.com/v1alpha2
kind: VirtualMachineClass
metadata:
  name: hubslice-gpu-train-large
spec:
  hardware:
    cpus: 36
    memory: 72Gi
    devices:
      vgpuDevices: [{profileName: grid_a100d-7-80c}]
  policies:
    resources:
      requests: {memory: 72Gi}
---
apiVersion: vmoperator.vmware.com/v1alpha2
kind: VirtualMachineClass
metadata:
  name: hubslice-gpu-infer-small
spec:
  hardware:
    cpus: 12
    memory: 24Gi
    devices:
      vgpuDevices: [{profileName: grid_a100d-1-10c}]
  policies:
    resources:
      requests: {memory: 24Gi}
---
apiVersion: vmoperator.vmware.com/v1alpha2
kind: VirtualMachineClass
metadata:
  name: hubslice-gpu-infer-medium
spec:
  hardware:
    cpus: 12
    memory: 24Gi
    devices:
      vgpuDevices: [{profileName: grid_a100d-2-20c}]
  policies:
    resources:
      requests: {memory: 24Gi}
