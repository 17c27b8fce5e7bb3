# For pools that go to batch work when they close. Apply rbac/handover.yaml with it.
singleuser:
  # Notebooks get this from HubSlice. Here it reaches the chart's user placeholders and image pullers.
  extraTolerations:
    - {key: hubslice/notebooks, operator: Exists, effect: NoSchedule}
