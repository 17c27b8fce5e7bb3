"""Real etcd, kube-apiserver, kube-scheduler and kube-controller-manager, on loopback."""

import secrets
import ssl
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hubslice_cli.local import rbac
from hubslice_cli.local.kube_api import KubeApi, Object, kubeconfig_text
from hubslice_cli.local.ports import LOOPBACK, free_port
from hubslice_cli.local.private_files import private_directory, write_private
from hubslice_cli.local.process import Process, clean_environment
from hubslice_cli.local.programs import ensure_programs

# Unix sockets in our private folder. etcd wants them named like host:port, and a relative name
# keeps a deep folder from passing the limit on a socket's path.
_ETCD_CLIENTS = "unix://etcd-clients:0"
_ETCD_PEERS = "unix://etcd-peers:0"

# The node lifecycle controller is left out: it would evict pods from nodes that send no heartbeat.
_CONTROLLERS = (
    "disruption",
    "garbagecollector",
    "job",
    "namespace",
    "persistentvolume-binder",
    "pv-protection",
    "pvc-protection",
    "resourcequota",
    "serviceaccount",
)
_CLIENT_ARGS = (
    "--kubeconfig=admin.kubeconfig",
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=2000",
    "--kube-api-burst=4000",
)


class ControlPlane:
    """A cluster without nodes, which starts empty each time. Files go in `directory/control-plane`.

    Attributes:
        api: A client with every right.
        kubeconfig: The same rights, for other programs.
    """

    api: KubeApi

    def __init__(self, directory: Path, apiserver_args: Sequence[str] = ()) -> None:
        self.directory = Path(directory).absolute() / "control-plane"
        self.kubeconfig = self.directory / "admin.kubeconfig"
        self._apiserver_args = apiserver_args
        self._processes: dict[str, Process] = {}

    def __enter__(self) -> Self:
        self._programs = ensure_programs()
        private_directory(self.directory, empty=True)
        with ExitStack() as stack:
            self._start_etcd(stack)
            self._start_apiserver(stack)
            self._run(stack, "kube-scheduler", *_CLIENT_ARGS)
            controllers = f"--controllers={','.join(_CONTROLLERS)}"
            self._run(stack, "kube-controller-manager", *_CLIENT_ARGS, controllers)
            self.create_namespace("default")
            self.check()
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def check(self) -> None:
        """Raise if one of the four programs has ended."""
        for process in self._processes.values():
            process.check()

    def create_namespace(self, name: str) -> None:
        """Returns once pods can be created there, which takes the default service account."""
        path = f"/api/v1/namespaces/{name}"
        self.api.apply(path, {"apiVersion": "v1", "kind": "Namespace"})
        accounts = f"{path}/serviceaccounts"
        self._processes["kube-controller-manager"].wait_until(
            lambda: self.api.get(accounts, fieldSelector="metadata.name=default")["items"]
        )

    def kubeconfig_for(
        self,
        account: str,
        namespace: str,
        *,
        rules: Sequence[Object],
        cluster_rules: Sequence[Object] = (),
    ) -> Path:
        """The kubeconfig of a service account with these rules, which are in effect on return."""
        token = rbac.create_account(self.api, account, namespace)
        granted = [
            *rbac.grant(self.api, account, namespace, rules, cluster_wide=False),
            *rbac.grant(self.api, account, namespace, cluster_rules, cluster_wide=True),
        ]
        path = self._write_kubeconfig(self.directory / f"{namespace}.{account}.kubeconfig", token)
        with closing(KubeApi.from_kubeconfig(path)) as api:
            self._apiserver.wait_until(lambda: rbac.holds(api, namespace, granted))
        return path

    def _start_etcd(self, stack: ExitStack) -> None:
        etcd = self._run(
            stack,
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={_ETCD_CLIENTS}",
            f"--advertise-client-urls={_ETCD_CLIENTS}",
            f"--listen-peer-urls={_ETCD_PEERS}",
            f"--initial-advertise-peer-urls={_ETCD_PEERS}",
            f"--initial-cluster=default={_ETCD_PEERS}",
            "--unsafe-no-fsync",  # the data is thrown away
            "--heartbeat-interval=20",
            "--election-timeout=100",  # a lone member need not wait a second to elect itself
        )
        etcd.wait_until((self.directory / _ETCD_CLIENTS.removeprefix("unix://")).exists)

    def _start_apiserver(self, stack: ExitStack) -> None:
        port, token = free_port(), secrets.token_hex(32)
        self._server = f"https://{LOOPBACK}:{port}"
        write_private(self.directory / "tokens.csv", f"{token},admin,admin,system:masters\n")
        write_private(self.directory / "accounts.key", _signing_key())
        self._apiserver = self._run(
            stack,
            "kube-apiserver",
            f"--etcd-servers={_ETCD_CLIENTS}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={port}",
            "--endpoint-reconciler-type=none",  # the default refuses a loopback address
            "--cert-dir=.",
            "--anonymous-auth=false",
            "--authorization-mode=RBAC",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=hubslice-local",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--disable-admission-plugins=TaintNodesByCondition",  # nothing would lift its taint
            "--watch-cache=false",  # with etcd 3.4, it fails with "Too large resource version"
            *self._apiserver_args,
        )
        self._apiserver.wait_until(self._has_certificate)
        self._write_kubeconfig(self.kubeconfig, token)
        self.api = stack.enter_context(closing(KubeApi.from_kubeconfig(self.kubeconfig)))
        self._apiserver.wait_until(self.api.is_ready)

    def _has_certificate(self) -> bool:
        """Whether the API server has finished writing the certificate that it makes for itself."""
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
                self.directory / "apiserver.crt", self.directory / "apiserver.key"
            )
        except OSError:
            return False
        return True

    def _write_kubeconfig(self, path: Path, token: str) -> Path:
        authority = (self.directory / "apiserver.crt").read_text()
        return write_private(path, kubeconfig_text(self._server, authority, token))

    def _run(self, stack: ExitStack, program: str, *args: str) -> Process:
        process = self._processes[program] = Process(
            program,
            [self._programs / program, *args],
            cwd=self.directory,
            env=clean_environment(),
            log_path=self.directory / f"{program}.log",
        )
        stack.callback(process.stop)  # with no grace: there is no state to save
        return process


def _signing_key() -> str:
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()
