"""The one error whose message users may see."""


class Refused(Exception):
    """With the HTTP status that a route answers it with."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
