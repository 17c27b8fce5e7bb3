# Read-only rights that let the hub count what is free. The chart's own Role covers all the rest:
# without these, templates, quotas and requests work, and the picker shows no counts.
#
# Replace `jupyterhub` with your hub's namespace (three times), then: kubectl apply -f rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubslice-view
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
  name: hubslice-view
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hubslice-view}
subjects:
  - {kind: ServiceAccount, name: hub, namespace: jupyterhub}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: hubslice-view, namespace: jupyterhub}
rules:
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hubslice-view, namespace: jupyterhub}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hubslice-view}
subjects:
  - {kind: ServiceAccount, name: hub}
