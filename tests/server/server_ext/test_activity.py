"""What a real server counts as input."""

import json
import uuid

import pytest
from jupyter_server.services.kernels.connection.base import serialize_msg_to_ws_v1

from tests.support.server_ext.servers import eventually, hub_server
from tests.support.server_ext.terminals import connect, terminal


@pytest.fixture(scope="module")
def server(tmp_path_factory, running_hub):
    home = tmp_path_factory.mktemp("ann")
    with hub_server(home, running_hub, {}, "--HubSliceExtension.work_interval=1") as client:
        yield client


def has_input(hub, action):
    """Whether any span from before `action` to after it has input."""
    hub.reports.clear()
    eventually(lambda: hub.reports and not hub.reports[-1]["spans"][-1]["input"], 30)
    hub.reports.clear()
    action()
    enough = len(hub.reports) + 2
    eventually(lambda: len(hub.reports) >= enough, 30)
    return any(span["input"] for report in hub.reports for span in report["spans"])


def message(kind, **content):
    header = {"msg_id": uuid.uuid4().hex, "msg_type": kind, "session": "", "version": "5.3"}
    return {"header": header, "parent_header": {}, "metadata": {}, "content": content}


def test_running_code_is_input_but_polls_and_output_are_not(server, fake_hub):
    kernel = server.post("api/kernels", timeout=60).json()["id"]
    channels = f"api/kernels/{kernel}/channels"
    chatter = "import time\nwhile True: print(1); time.sleep(0.2)"
    code = message("execute_request", code=chatter, silent=False)

    def poll():
        for route in ("api/kernels", "api/contents", "api/terminals", "hubslice/usage"):
            server.get(route).raise_for_status()
        plain.send(json.dumps(message("kernel_info_request") | {"channel": "control"}))

    with (
        connect(server, channels) as plain,
        connect(server, channels, subprotocols=["v1.kernel.websocket.jupyter.org"]) as binary,
    ):
        assert has_input(fake_hub, lambda: plain.send(json.dumps(code | {"channel": "shell"})))
        while json.loads(plain.recv())["msg_type"] != "stream":
            pass
        assert not has_input(fake_hub, poll)
        packed = serialize_msg_to_ws_v1(code, "shell", lambda part: json.dumps(part).encode())
        assert has_input(fake_hub, lambda: binary.send_binary(packed))
    server.delete(f"api/kernels/{kernel}", timeout=30)


def test_typing_in_a_terminal_is_input_but_its_output_is_not(server, fake_hub):
    def type_until_noticed():
        # Linux moves a terminal's access time once in 8 s.
        return has_input(fake_hub, lambda: type_line("true"))

    with terminal(server) as type_line:
        type_line("(while sleep 0.2; do date; done &)")
        assert not has_input(fake_hub, lambda: None)
        eventually(type_until_noticed, 30)


def test_only_the_owner_keeps_the_server(server, fake_hub):
    as_bob = {"Authorization": "token token-of-bob"}
    assert server.post("hubslice/keep", headers=as_bob).status_code == 403
    assert server.post("hubslice/input", headers=as_bob).status_code == 200
    assert fake_hub.posted == []
    server.post("hubslice/keep").raise_for_status()
    assert fake_hub.posted == [{"server": ""}]
