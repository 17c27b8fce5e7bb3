# To give a running server more cores or memory without a restart.
#
# Apply it in the hub's namespace. It takes no cluster admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hubslice-resize
rules:
  - apiGroups: [""]
    resources: [pods/resize]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hubslice-resize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hubslice-resize}
subjects:
  - {kind: ServiceAccount, name: hub}
