from hubslice_cli.demo.autoscaler import BOOT_SECONDS, IDLE_SECONDS, Autoscaler
from tests.support.local_cluster import eventually


def test_the_pool_grows_to_its_limit_and_shrinks_to_nothing(space):
    def ask(name):
        one_card = {"limits": {"nvidia.com/gpu": "1"}}
        space.create(name, spec={"nodeSelector": {"pool": "h100"}}, resources=one_card)
        eventually(lambda: space.get(name)["status"].get("conditions"))

    def size_at(now):
        autoscaler.step(now)
        return len(space.api.get("/api/v1/nodes", labelSelector="pool=h100")["items"])

    autoscaler = Autoscaler(space.api, max_nodes=1)
    ask("first")
    assert size_at(0) == 0
    assert [e["reason"] for e in space.events("first", "cluster-autoscaler")] == [
        "TriggeredScaleUp"
    ]
    assert size_at(BOOT_SECONDS) == 1
    space.wait_for("first", "Running")

    ask("second")
    assert [size_at(100), size_at(200)] == [1, 1]

    space.api.delete(space.pods, gracePeriodSeconds=0)
    assert size_at(201) == 1
    assert size_at(200 + IDLE_SECONDS) == 0
