"""A real hub on the local cluster, driven as its users and admins would drive it."""

import itertools
import json
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

import httpx
from ruamel.yaml import YAML

from hubslice_cli.local.hub import LocalHub
from hubslice_cli.local.rbac import CHART_RULES
from tests.support.paths import ROOT

LIGHT_SERVER = [sys.executable, "-S", str(Path(__file__).with_name("light_server.py"))]
HELM_VALUES = ROOT / "helm-values"
USUAL_RIGHTS = frozenset({"cluster-view", "namespace-limits", "resize", "volumes"})
SCREENSHOTS = ROOT / "test-results"
_numbers = itertools.count(1)


def eventually(probe, seconds=15):
    """Retry until `probe` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.02)
    return result


def rules_in(manifests, kind):
    """The rules of the Roles, or of the ClusterRoles, in these files."""
    objects = [each for path in manifests for each in YAML(typ="safe").load_all(path)]
    return [rule for each in objects if each["kind"] == kind for rule in each["rules"]]


def give_rights(plane, namespace, rights):
    """The hub's kubeconfig, with the chart's Role and these files of helm-values/rbac/ alone."""
    manifests = [HELM_VALUES / f"rbac/{right}.yaml" for right in sorted(rights)]
    return plane.kubeconfig_for(
        "hub",
        namespace,
        rules=CHART_RULES + rules_in(manifests, "Role"),
        cluster_rules=rules_in(manifests, "ClusterRole"),
    )


def with_hubslice(catalog=None):
    return f"from hubslice_spawner import configure\nconfigure(c, catalog={catalog!r})\n"


def filler_pod(name, requests, **spec):
    """Someone else's pod."""
    container = {"name": "main", "image": "filler", "resources": {"limits": requests}}
    return {"metadata": {"name": name}, "spec": {"containers": [container], **spec}}


@contextmanager
def running_hub(
    plane, directory, config, sees_cluster=True, may_do_anything=False, rights=USUAL_RIGHTS
):
    """Without `sees_cluster`, the hub has the chart's Role and none of `rights`."""
    namespace = f"hub-{next(_numbers)}"
    plane.create_namespace(namespace)
    kubeconfig = give_rights(plane, namespace, rights if sees_cluster else ())
    kubeconfig = plane.kubeconfig if may_do_anything else kubeconfig
    base = f"c.KubeSpawner.cmd = {LIGHT_SERVER!r}\nc.JupyterHub.allow_named_servers = True\n"
    local = LocalHub(directory, kubeconfig=kubeconfig, config=base + config, namespace=namespace)
    hub = Hub(local, plane.api, namespace)
    try:
        with local, hub.client:
            yield hub
    finally:
        plane.api.delete(hub.in_namespace("pods"), gracePeriodSeconds=0)


class Hub:
    def __init__(self, local, kube, namespace):
        self.local, self.kube, self.namespace, self.url = local, kube, namespace, local.url
        self.client = httpx.Client(
            base_url=f"{local.url}/hub/api",
            headers={"Authorization": f"token {local.admin_token}"},
            timeout=60,
            trust_env=False,
            limits=httpx.Limits(max_connections=None),
        )

    @property
    def log(self):
        return self.local.log_path.read_text()

    def user(self, *groups, name=None):
        name = name or f"user{next(_numbers)}"
        self.client.post(f"/users/{quote(name)}").raise_for_status()
        for group in groups:
            self.client.post(f"/groups/{group}")
            self.client.post(f"/groups/{group}/users", json={"users": [name]}).raise_for_status()
        return name

    def token(self, user, scopes=None):
        body = {"scopes": scopes} if scopes else {}
        return self.client.post(f"/users/{user}/tokens", json=body).json()["token"]

    def start(self, user, profile=None, server="", **options):
        body = options | ({"profile": profile} if profile else {})
        return self.client.post(self._server(user, server), json=body)

    def run(self, user, profile=None, server="", **options):
        """Start a server, and return its pod once it is ready."""
        response = self.start(user, profile, server, **options)
        assert response.is_success, response.text
        last = self.progress(user, server)[-1]
        assert last.get("ready"), last
        return self.pod(user, server)

    def stop(self, user, server=""):
        self.client.delete(self._server(user, server)).raise_for_status()
        eventually(lambda: server not in self.client.get(f"/users/{quote(user)}").json()["servers"])

    def stop_all(self):
        for user in self.client.get("/users", params={"state": "active"}).json():
            for server in user["servers"]:
                self.stop(user["name"], server)

    def follow(self, user, server=""):
        with self.client.stream("GET", f"{self._server(user, server)}/progress") as response:
            for line in response.iter_lines():
                if line.startswith("data:"):
                    yield json.loads(line.removeprefix("data:"))

    def progress(self, user, server=""):
        return list(self.follow(user, server))

    def templates(self, user):
        answer = self.client.get(f"/hubslice/users/{quote(user)}/templates").raise_for_status()
        return {template["name"]: template for template in answer.json()["templates"]}

    def quota(self, user):
        answer = self.client.get(f"/hubslice/users/{quote(user)}/quota").raise_for_status()
        limits = answer.json()["limits"]
        return {e["resource"]: (e["used"], e["limit"]) for e in limits if e["scope"] == "user"}

    def ask(self, user, template=None, **fields):
        body = {"template": template, "hours": 2, "reason": "a larger model"} | fields
        return self.client.post(f"/hubslice/users/{quote(user)}/requests", json=body)

    def grant(self, user, template=None, **fields):
        request = self.ask(user, template, **fields).raise_for_status().json()
        self.client.post(f"/hubslice/requests/{request['id']}/approve").raise_for_status()
        return request["id"]

    def request(self, user, number):
        requests = self.client.get(f"/hubslice/users/{quote(user)}/requests").json()["requests"]
        return next(request for request in requests if request["id"] == number)

    def in_namespace(self, kind):
        return f"/api/v1/namespaces/{self.namespace}/{kind}"

    def pods(self):
        return self.kube.get(self.in_namespace("pods"))["items"]

    def pod(self, user, server=""):
        for pod in self.pods():
            notes = pod["metadata"].get("annotations", {})
            owner = notes.get("hub.jupyter.org/username"), notes.get("hub.jupyter.org/servername")
            if owner == (user, server or None):
                return pod
        return None

    def add_volume(self, zone):
        """A bound claim, named after the one zone from which it can be reached."""
        there = {"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}
        storage = {"accessModes": ["ReadWriteMany"], "storageClassName": zone}
        volume = storage | {
            "capacity": {"storage": "1Gi"},
            "local": {"path": "/data"},
            "claimRef": {"namespace": self.namespace, "name": zone},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [there]}},
        }
        claim = storage | {"resources": {"requests": {"storage": "1Gi"}}}
        # A volume belongs to no namespace, and other hubs share the cluster.
        for path, name, spec, phase in [
            ("/api/v1/persistentvolumes", f"{self.namespace}-{zone}", volume, "Available"),
            (self.in_namespace("persistentvolumeclaims"), zone, claim, "Bound"),
        ]:
            self.kube.post(path, {"metadata": {"name": name}, "spec": spec})
            read = partial(self.kube.get, f"{path}/{name}")
            eventually(lambda read=read, phase=phase: read()["status"]["phase"] == phase, 30)

    def set_status(self, pod, **status):
        path = f"{self.in_namespace('pods')}/{pod['metadata']['name']}/status"
        self.kube.patch(path, {"status": status})

    @contextmanager
    def logged_in(self, user, **fields):
        """A client with a login cookie, on the hub's pages."""
        with httpx.Client(base_url=f"{self.url}/hub", trust_env=False, timeout=60) as browser:
            browser.get("/login")
            form = {"username": user, "password": self.local.password} | fields
            browser.post("/login", data=form | {"_xsrf": browser.cookies["_xsrf"]})
            browser.get("/home")  # renews the XSRF cookie
            yield browser

    def _server(self, user, server):
        return f"/users/{quote(user)}/" + (f"servers/{server}" if server else "server")


def env_of(container):
    return {variable["name"]: variable.get("value") for variable in container.get("env", [])}


def log_in(browser, url, user, password, path="/hub/spawn", **context):
    """A page of a new browser profile, which has come to `path` by way of the login form."""
    page = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | context).new_page()
    page.goto(url + path)
    page.get_by_label("Username").fill(user)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(lambda url: "/hub/login" not in url)  # and until its scripts have run
    return page


def screenshot(page, name):
    """Of the whole page, in a window tall enough that nothing sticky covers it."""
    size = page.viewport_size
    page.set_viewport_size(
        size | {"height": page.evaluate("document.documentElement.scrollHeight")}
    )
    page.screenshot(path=SCREENSHOTS / f"{name}.png", animations="disabled")
    page.set_viewport_size(size)
