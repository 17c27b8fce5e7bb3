# The rights of rbac/ in one file, all but the handover. docs/install.md says what each is for.
#
# Replace `jupyterhub` with your hub's namespace (three times), then: kubectl apply -f rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubslice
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
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hubslice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hubslice}
subjects:
  - {kind: ServiceAccount, name: hub, namespace: jupyterhub}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: hubslice, namespace: jupyterhub}
rules:
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/resize]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hubslice, namespace: jupyterhub}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hubslice}
subjects:
  - {kind: ServiceAccount, name: hub}
