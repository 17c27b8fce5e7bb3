# Keeps HubSlice's data on a volume of its own, whatever the hub's database is. Apply claim.yaml first.
hub:
  config:
    HubSlice:
      db_url: sqlite:////srv/hubslice/hubslice.sqlite
  # Both lists replace those of base.yaml, and so repeat its entries.
  extraVolumes:
    - name: hubslice-catalog
      configMap: {name: hubslice, optional: true}
    - name: hubslice-data
      persistentVolumeClaim: {claimName: hubslice-data}
  extraVolumeMounts:
    - {name: hubslice-catalog, mountPath: /etc/hubslice, readOnly: true}
    - {name: hubslice-data, mountPath: /srv/hubslice}
