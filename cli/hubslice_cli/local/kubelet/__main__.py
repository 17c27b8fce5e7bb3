"""Usage: python -m hubslice_cli.local.kubelet KUBECONFIG HOMES LOGS"""

import logging
import signal
import sys
from pathlib import Path

from hubslice_cli.local.kube_api import KubeApi
from hubslice_cli.local.kubelet.pod_watch import PodWatch
from hubslice_cli.local.kubelet.runtime import Runtime


def main(kubeconfig: Path, homes: Path, logs: Path) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("hubslice_cli").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    watch = PodWatch(KubeApi.from_kubeconfig(kubeconfig), Runtime(homes, logs))
    try:
        watch.run_forever()
    finally:
        watch.shut_down()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
