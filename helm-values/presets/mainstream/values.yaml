# The mainstream preset. Its pools and templates are in hubslice.yaml, beside this file.
# The pools have no room for the hub. Label another node hub.jupyter.org/node-purpose=core for it.
hub:
  resources:
    requests: {cpu: 500m, memory: 1Gi}
proxy:
  chp:
    resources:
      requests: {cpu: 100m, memory: 128Mi}
singleuser:
  # For templates that state no size, and for the chart's user placeholders.
  cpu: {guarantee: 1}
  memory: {guarantee: 1G}
