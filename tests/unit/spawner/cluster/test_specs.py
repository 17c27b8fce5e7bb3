"""Equal pods share a spec, which keeps a busy hub's memory flat."""

import msgspec

from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.cluster.specs import shared_spec


def test_pods_of_one_size_share_a_spec_and_so_its_cached_judgements():
    def plain(user, cpu):
        container = {"name": "notebook", "resources": {"limits": {"cpu": cpu, "memory": 2**30}}}
        container["env"] = [{"name": "JUPYTERHUB_USER", "value": user}]
        toleration = {"key": "gpu", "operator": "Exists"}
        return {"containers": [container], "tolerations": [toleration], "nodeSelector": {"a": None}}

    spec = shared_spec(plain("ann", 0.5))
    assert spec is shared_spec(plain("bob", 0.5))
    assert spec is not shared_spec(plain("ann", 1))
    assert repr(spec) == repr(msgspec.convert(plain("ann", 0.5), PodSpec))
