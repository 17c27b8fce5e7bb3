from hubslice_spawner import configure

c = get_config()  # noqa: F821 - JupyterHub supplies it

c.KubeSpawner.image = "your-notebook-image"  # with hubslice[notebook] installed
c.HubSlice.notify_urls = ["mailto://mail.example.org?from=hub@example.org&to={user}@example.org"]

configure(c, catalog="hubslice.yaml")
