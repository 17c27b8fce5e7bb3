# So that counts heed the namespace's own quotas and limit ranges.
#
# Apply it in the hub's namespace. It takes no cluster admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hubslice-namespace-limits
rules:
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hubslice-namespace-limits
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hubslice-namespace-limits}
subjects:
  - {kind: ServiceAccount, name: hub}
