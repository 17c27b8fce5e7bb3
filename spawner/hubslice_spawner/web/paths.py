"""The parts that routes' patterns share."""

API = "/api/hubslice"
USER = f"{API}/users/([^/]+)"
ID = "([0-9]{1,9})"
