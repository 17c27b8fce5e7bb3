# To hand nodes between notebooks and batch work, on top of cluster-view. The hub can then change any
# node and evict any pod, so apply it only where a pool's hours have `keep` or `batch`.
#
# For a hub in another namespace: sed s/jupyterhub/NAMESPACE/ THIS-FILE | kubectl apply -f -
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubslice-handover-jupyterhub
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hubslice-handover-jupyterhub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hubslice-handover-jupyterhub}
subjects:
  - {kind: ServiceAccount, name: hub, namespace: jupyterhub}
