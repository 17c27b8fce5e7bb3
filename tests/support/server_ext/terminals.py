"""Typing into a real server's terminals and kernels, over their websockets."""

import json
from contextlib import closing, contextmanager

import websocket


def connect(server, path, **options):
    url = str(server.base_url).replace("http", "ws", 1) + path
    header = {"Authorization": server.headers["Authorization"]}
    return closing(websocket.create_connection(url, 60, header=header, **options))


@contextmanager
def terminal(server):
    """Yield a function that types a line, and returns once the shell has begun on it."""
    name = server.post("api/terminals", timeout=60).json()["name"]
    with connect(server, f"terminals/websocket/{name}") as socket:

        def type_line(line):
            socket.send(json.dumps(["stdin", f"echo $((6 * 7))nd; {line}\r"]))
            shown = ""
            while "42nd" not in shown:
                shown += str(json.loads(socket.recv())[1])

        yield type_line
