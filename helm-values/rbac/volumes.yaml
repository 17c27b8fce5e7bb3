# To check, before a restart, that the new pool can reach the home volume.
#
# For a hub in another namespace: sed s/jupyterhub/NAMESPACE/ THIS-FILE | kubectl apply -f -
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubslice-volumes-jupyterhub
rules:
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hubslice-volumes-jupyterhub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hubslice-volumes-jupyterhub}
subjects:
  - {kind: ServiceAccount, name: hub, namespace: jupyterhub}
