# To check, before a restart, that the new pool can reach the home volume.
#
# The binding names the hub's namespace. For another one, replace the word wherever it stands.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubslice-volumes
rules:
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hubslice-volumes-jupyterhub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hubslice-volumes}
subjects:
  - {kind: ServiceAccount, name: hub, namespace: jupyterhub}
