# To hand nodes between notebooks and batch work. The hub can then change any node and evict any pod.
#
# The binding names the hub's namespace. For another one, replace the word wherever it stands.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubslice-handover
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hubslice-handover-jupyterhub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hubslice-handover}
subjects:
  - {kind: ServiceAccount, name: hub, namespace: jupyterhub}
