"""A real JupyterHub with KubeSpawner, and its proxy, on loopback."""

import json
import os
import secrets
import sys
from pathlib import Path
from typing import Self

import httpx

from hubslice_cli.local.ports import LOOPBACK, free_port, require_free
from hubslice_cli.local.private_files import private_directory, write_private
from hubslice_cli.local.process import Process, clean_environment
from hubslice_cli.local.programs import ensure_programs
from hubslice_cli.local.rbac import CHART_RULES

__all__ = ["ADMIN", "CHART_RULES", "LocalHub"]

ADMIN = "admin"
_STOP_GRACE = 10

# Stock settings only, which JupyterHub 5 and 6 both understand.
_BASE_CONFIG = """\
# Written anew at each start.
c = get_config()

c.JupyterHub.bind_url = {url!r}
c.JupyterHub.hub_bind_url = {hub_url!r}
c.JupyterHub.cleanup_servers = False
c.JupyterHub.upgrade_db = True
c.JupyterHub.services = [{{"name": "local-admin", "api_token": {admin_token!r}, "admin": True}}]

c.ConfigurableHTTPProxy.should_start = False
c.ConfigurableHTTPProxy.api_url = {proxy_api_url!r}

c.JupyterHub.authenticator_class = "dummy"
c.DummyAuthenticator.password = {password!r}
c.Authenticator.allow_all = True
c.Authenticator.admin_users = {{{admin!r}}}

c.JupyterHub.spawner_class = "kubespawner.KubeSpawner"
c.KubeSpawner.namespace = {namespace!r}
c.KubeSpawner.cmd = ["jupyterhub-singleuser"]
c.KubeSpawner.default_url = "/lab"
c.KubeSpawner.http_timeout = 120  # notebooks share this machine's cores

"""


class LocalHub:
    """A hub that anyone can enter with one password, and where `admin` is an admin.

    Its files go in `directory/hub`, the hub's working directory. The databases, secrets and ports
    there serve again at the next start. Servers keep running while the hub is stopped.

    Args:
        config: Python source, run after the base configuration.
        python: The interpreter that has the JupyterHub and KubeSpawner to run.
    """

    def __init__(
        self,
        directory: Path,
        *,
        kubeconfig: Path,
        config: str = "",
        namespace: str = "default",
        port: int | None = None,
        python: str | Path = sys.executable,
    ) -> None:
        self.directory = private_directory(Path(directory).absolute() / "hub")
        self.log_path = self.directory / "jupyterhub.log"
        self.config = config
        self._kubeconfig = Path(kubeconfig).absolute()
        self._namespace = namespace
        self._python = python
        self._hub: Process | None = None
        self._proxy: Process | None = None

        identity_path = self.directory / "identity.json"
        former = json.loads(identity_path.read_text()) if identity_path.exists() else {}
        self.password: str = former.get("password") or secrets.token_hex(8)
        self.admin_token: str = former.get("admin_token") or secrets.token_hex(32)
        self._port = port or free_port(former.get("port"))
        self._hub_port = free_port(former.get("hub_port"))  # running servers remember it
        self._proxy_api_port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        identity = {
            "password": self.password,
            "admin_token": self.admin_token,
            "port": self._port,
            "hub_port": self._hub_port,
        }
        write_private(identity_path, json.dumps(identity))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        if self._hub is None:
            raise RuntimeError("The hub is not running.")
        return self._hub.pid

    def start(self) -> None:
        """Returns once the hub answers at `url`."""
        require_free(self._port)
        env = clean_environment(ensure_programs())
        env["CONFIGPROXY_AUTH_TOKEN"] = secrets.token_hex(32)
        try:
            self._proxy = self._run_proxy(env)
            self._hub = self._run_hub(env)
            with httpx.Client(verify=False, trust_env=False) as client:  # plain HTTP: load no CAs
                self._hub.wait_until(lambda: self._answers(client))
        except BaseException:
            self.stop(kill=True)
            raise

    def stop(self, kill: bool = False) -> None:
        """Stop the hub, with SIGKILL if `kill`, and its proxy."""
        if self._hub:
            self._hub.stop(grace=0 if kill else _STOP_GRACE)
        if self._proxy:
            self._proxy.stop()
        self._hub = self._proxy = None

    def check(self) -> None:
        """Raise if the hub or the proxy has ended by itself."""
        for process in filter(None, [self._proxy, self._hub]):
            process.check()

    def _answers(self, client: httpx.Client) -> bool:
        self.check()
        try:
            return client.get(f"{self.url}/hub/health").is_success
        except httpx.TransportError:
            return False

    def _run_proxy(self, env: dict[str, str]) -> Process:
        command = [
            "configurable-http-proxy",
            f"--ip={LOOPBACK}",
            f"--port={self._port}",
            f"--api-ip={LOOPBACK}",
            f"--api-port={self._proxy_api_port}",
            f"--error-target=http://{LOOPBACK}:{self._hub_port}/hub/error",
        ]
        log_path = self.directory / "proxy.log"
        return Process("The proxy", command, cwd=self.directory, env=env, log_path=log_path)

    def _run_hub(self, env: dict[str, str]) -> Process:
        base_config = _BASE_CONFIG.format(
            url=self.url,
            hub_url=f"http://{LOOPBACK}:{self._hub_port}",
            proxy_api_url=f"http://{LOOPBACK}:{self._proxy_api_port}",
            admin=ADMIN,
            admin_token=self.admin_token,
            password=self.password,
            namespace=self._namespace,
        )
        write_private(self.directory / "jupyterhub_config.py", f"{base_config}{self.config}\n")
        env = env | {"KUBECONFIG": str(self._kubeconfig)}
        if "PYTHONPATH" in os.environ:
            env["PYTHONPATH"] = os.environ["PYTHONPATH"]
        command = [self._python, "-m", "jupyterhub"]
        return Process("JupyterHub", command, cwd=self.directory, env=env, log_path=self.log_path)
