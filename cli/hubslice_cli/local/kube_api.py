"""A small synchronous Kubernetes client, on plain dictionaries and API paths."""

import base64
import json
import ssl
from collections.abc import Generator
from pathlib import Path
from typing import Any, Self

import httpx

Object = dict[str, Any]
Parameter = str | int | bool


class KubeApiError(Exception):
    """The API server refused a request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def kubeconfig_text(server: str, authority: str, token: str) -> str:
    cluster = {
        "server": server,
        "certificate-authority-data": base64.b64encode(authority.encode()).decode(),
    }
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "local", "cluster": cluster}],
        "users": [{"name": "local", "user": {"token": token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        "current-context": "local",
    }
    return json.dumps(config, indent=2)


class KubeApi:
    def __init__(self, server: str, authority: str, token: str) -> None:
        self._client = httpx.Client(
            base_url=server,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cadata=authority),
            timeout=60,
            trust_env=False,
        )

    @classmethod
    def from_kubeconfig(cls, path: Path) -> Self:
        """Connect with a kubeconfig that the local control plane wrote."""
        config = json.loads(Path(path).read_text())
        cluster = config["clusters"][0]["cluster"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        return cls(cluster["server"], authority, config["users"][0]["user"]["token"])

    def get(self, path: str, **params: Parameter) -> Object:
        return _decode(self._client.get(path, params=params or None))

    def post(self, path: str, body: Object) -> Object:
        return _decode(self._client.post(path, json=body))

    def patch(self, path: str, body: Object) -> Object:
        """Send a merge patch: dictionaries merge, lists are replaced, and None removes a key."""
        headers = {"Content-Type": "application/merge-patch+json"}
        return _decode(self._client.patch(path, json=body, headers=headers))

    def apply(self, path: str, body: Object) -> Object:
        """Create or update the object at `path`. The body names its `apiVersion` and `kind`."""
        headers = {"Content-Type": "application/apply-patch+yaml"}
        params = {"fieldManager": "hubslice-local", "force": "true"}
        body = body | {"metadata": {"name": path.rpartition("/")[2], **body.get("metadata", {})}}
        return _decode(self._client.patch(path, json=body, headers=headers, params=params))

    def delete(self, path: str, *, uid: str | None = None, **params: Parameter) -> Object:
        """With `uid`, a newer object of the same name is spared."""
        if uid is None:
            return _decode(self._client.delete(path, params=params or None))
        # The server reads the options from the body alone when there is one.
        options = {"preconditions": {"uid": uid}, **params}
        return _decode(self._client.request("DELETE", path, json=options))

    def watch(self, path: str, **params: Parameter) -> Generator[Object, None, None]:
        """Yield `{"type", "object"}` events until the server ends the stream.

        Without a `resourceVersion`, what already exists comes first, as ADDED.
        """
        params["watch"] = True
        with self._client.stream("GET", path, params=params, timeout=None) as response:
            _raise_if_refused(response)
            for line in response.iter_lines():
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise KubeApiError(event["object"]["code"], event["object"]["message"])
                yield event

    def is_ready(self) -> bool:
        try:
            return self._client.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def close(self) -> None:
        self._client.close()


def _decode(response: httpx.Response) -> Object:
    _raise_if_refused(response)
    answer: Object = response.json()
    return answer


def _raise_if_refused(response: httpx.Response) -> None:
    if response.is_success:
        return
    response.read()
    is_status = response.headers.get("Content-Type") == "application/json"
    message = response.json().get("message") if is_status else None
    raise KubeApiError(response.status_code, message or response.text.strip())
