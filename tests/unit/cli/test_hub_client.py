import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hubslice_cli.hub_client import HubClient, HubError


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("https://hub.example.org", "https://hub.example.org"),
        (" https://hub/hub/ ", "https://hub"),
        ("http://example.org:8000/jupyter/hub/admin#/groups", "http://example.org:8000/jupyter"),
        ("https://example.org/hub/hub/api", "https://example.org/hub"),
        ("https://example.org/hubs/", "https://example.org/hubs"),
    ],
)
def test_the_address_of_any_page_will_do(typed, url):
    assert HubClient(typed, "token").url == url


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        ("hub.example.org", "token", "must look like"),
        ("file:///hub", "token", "must look like"),
        ("https://ann:secret@hub.example.org", "token", "must look like"),
        ("https://[", "token", "must look like"),
        ("https://hub.example.org", None, "JUPYTERHUB_API_TOKEN"),
        ("https://hub.example.org", "two\nlines", "JUPYTERHUB_API_TOKEN"),
    ],
)
def test_a_faulty_address_or_token_is_refused_before_any_request(url, token, message):
    with pytest.raises(HubError, match=message):
        HubClient(url, token)


@pytest.mark.parametrize(
    ("status", "headers", "message"),
    [
        (302, {"Location": "/login?next=x"}, "it sends us on to '/login'"),
        (404, {}, "is HubSlice installed there"),
        (200, {}, "did not answer in JSON"),
    ],
)
def test_what_is_not_a_hub_is_explained_and_gets_no_second_request(status, headers, message):
    asked = []

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"<html>")

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            with pytest.raises(HubError, match=message):
                HubClient(f"http://127.0.0.1:{server.server_port}", "token").get("ledger", a=None)
        finally:
            server.shutdown()
    assert asked == ["/hub/api/hubslice/ledger?"]
