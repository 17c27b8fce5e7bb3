"""Building the stand-in for NVIDIA's library."""

import shutil
import subprocess
from pathlib import Path

from tests.support.programs import program


def build_fake_driver(folder):
    """Return the environment in which the real pynvml loads it."""
    source, library = Path(__file__).with_name("fake_nvml.c"), folder / "libnvidia-ml.so.1"
    compiler = program("cc", "c-compiler")
    subprocess.run([compiler, "-shared", "-fPIC", "-w", "-o", library, source], check=True)
    shutil.copy(library, folder / "libcuda.so.1")  # A process that loads this passes for CUDA's.
    return {"LD_LIBRARY_PATH": str(folder)}
