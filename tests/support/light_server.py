"""Answers the hub as a Jupyter server would, and starts in milliseconds."""

import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer
from urllib.parse import urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "7")
        self.end_headers()
        self.wfile.write(b"running")


class Server(HTTPServer):
    server_bind = TCPServer.server_bind  # skips a slow name look-up


if __name__ == "__main__":
    url = urlsplit(os.environ["JUPYTERHUB_SERVICE_URL"])
    Server((url.hostname, url.port), Handler).serve_forever()
