# Apply it in the hub's namespace. It is no part of the release, so it outlives `helm uninstall`.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hubslice-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
