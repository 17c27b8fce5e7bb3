# Azure Kubernetes Service.
singleuser:
  startTimeout: 900  # a new GPU node must boot, install its driver and pull the image
  extraAnnotations:
    karpenter.sh/do-not-disrupt: "true"  # or node auto-provisioning may evict a notebook
