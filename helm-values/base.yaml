# Adds HubSlice to the Zero to JupyterHub chart, and changes nothing about notebooks' pods.
# Name it first: -f base.yaml -f PRESET -f OVERLAY -f your own. docs/install.md has the steps.
#
# Helm replaces a list whole. If your own values set one of these three, repeat its entries there.
hub:
  extraVolumes:
    - name: hubslice-catalog
      configMap: {name: hubslice, optional: true}
  extraVolumeMounts:
    # A folder, without subPath, so that Kubernetes brings edits into the running pod.
    - {name: hubslice-catalog, mountPath: /etc/hubslice, readOnly: true}
  extraConfig:
    # The chart runs these in the order of their keys, and this must follow any `spawner_class`.
    zz-hubslice: |
      def add_hubslice(c):
          from pathlib import Path

          from hubslice_spawner import configure
          from z2jh import get_config

          database = get_config("hub.db.type")
          in_postgres = c.JupyterHub.get("db_url", "").startswith("postgresql")
          if not (database == "sqlite-pvc" or in_postgres or c.HubSlice.get("db_url")):
              raise SystemExit(
                  f"With hub.db.type {database}, HubSlice has no lasting place for its data. "
                  "Add overlays/own-volume, or set hub.config.HubSlice.db_url."
              )

          mounted, inline = Path("/etc/hubslice/hubslice.yaml"), get_config("custom.hubslice")
          if inline is not None and mounted.exists():
              raise SystemExit(
                  "HubSlice has two catalogs: custom.hubslice and the ConfigMap hubslice. "
                  "Remove one."
              )
          configure(c, catalog=mounted if inline is None else inline)


      add_hubslice(c)

# So that the notebook image is on GPU nodes before anyone starts there.
prePuller:
  extraTolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: sku, operator: Equal, value: gpu, effect: NoSchedule}  # usual on AKS
    - {key: hubslice/batch, operator: Exists, effect: NoSchedule}  # a pool that is closed
