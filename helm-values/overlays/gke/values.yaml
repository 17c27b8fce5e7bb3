# Google Kubernetes Engine, in Standard mode.
singleuser:
  startTimeout: 900  # a new GPU node must boot, install its driver and pull the image
  extraEnv:
    # GKE mounts the driver here, where only CUDA images would look by themselves.
    LD_LIBRARY_PATH: /usr/local/nvidia/lib64:/usr/local/cuda/lib64
