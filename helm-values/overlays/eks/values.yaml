# Amazon Elastic Kubernetes Service. If the cluster has no default storage class, apply
# storage-class.yaml first.
singleuser:
  startTimeout: 900  # a new GPU node must boot and pull the image
  extraAnnotations:
    karpenter.sh/do-not-disrupt: "true"  # or Karpenter may evict a notebook to save a node
