# vSphere with Tanzu, whose clusters hold pods to the `restricted` security standard.
singleuser:
  cloudMetadata:
    # That takes a privileged container, and vSphere has no metadata server to hide.
    blockWithIptables: false
hub:
  config:
    KubeSpawner:
      container_security_context:
        runAsNonRoot: true
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
