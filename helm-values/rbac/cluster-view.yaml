# For free counts. The hub can then read every pod's spec, with any secret written into its `env`.
#
# For a hub in another namespace: sed s/jupyterhub/NAMESPACE/ THIS-FILE | kubectl apply -f -
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubslice-cluster-view-jupyterhub
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hubslice-cluster-view-jupyterhub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hubslice-cluster-view-jupyterhub}
subjects:
  - {kind: ServiceAccount, name: hub, namespace: jupyterhub}
