"""Errors that the hub shows to users word for word."""

import logging
import re
from urllib.parse import quote

from kubernetes_asyncio.client.exceptions import ApiException
from markupsafe import Markup
from tornado import web

PASSING = (429, 502, 503, 504)
"""The answers of an API server that is busy or away."""
REPLACE, RESUME = "replace", "resume"
"""The start options that answer `ask_about_pod`."""


class StartError(web.HTTPError):
    """With a status below 500, JupyterHub 6 does not count it as a failure of the hub."""

    def __init__(self, status: int, message: str, html: Markup | None = None) -> None:
        super().__init__(status, "%s", message)
        self.jupyterhub_message, self.jupyterhub_html_message = message, html

    def __str__(self) -> str:
        """JupyterHub 5.3 shows this on its spawn page."""
        return self.jupyterhub_message


class BadChoice(ValueError):
    """A ValueError, since that is what KubeSpawner's own form expects of stale saved options."""


def log_without_traceback(record: logging.LogRecord) -> bool:
    """A filter, since the hub would log a mere refusal with one."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, StartError) and error.status_code < 500:
        record.msg, record.args = "A start was refused: %s", (error.jupyterhub_message,)
        record.exc_info, record.levelno, record.levelname = None, logging.WARNING, "WARNING"
    return True


def out_of_reach() -> StartError:
    return StartError(424, "The hub cannot reach the cluster at the moment. Try again in a minute.")


def no_database() -> StartError:
    return StartError(424, "The hub cannot keep its accounts at the moment. Try again in a minute.")


def ask_about_pod(why: str, page: str, server: str, mark: str, can_resume: bool) -> StartError:
    """Pages show the answers as buttons, and the plain words name them as options."""
    found = (
        "A server that the hub has no record of still runs under this name, and may hold unsaved "
        f"work. {why}"
    )
    answers = [(RESUME, "Go back to it", "primary")] if can_resume else []
    answers.append((REPLACE, "Replace it, and lose what is in its memory", "danger"))
    page += f"/{quote(server, safe='')}" if server else ""
    button = Markup('<a class="btn btn-{} mt-2 me-2" href="{}?opt-{}={}">{}</a>')
    buttons = (button.format(look, page, name, mark, label) for name, label, look in answers)
    options = (f'{label}: start with the option "{name}": "{mark}".' for name, label, _ in answers)
    html = Markup('<span class="hs-question">{}<br>{}</span>')
    return StartError(409, " ".join([found, *options]), html.format(found, Markup().join(buttons)))


def in_plain_words(error: ApiException) -> StartError:
    """The API server's own words name pods and headers, and go to the hub's log alone."""
    if error.status in PASSING:
        return out_of_reach()
    body = str(error.body)
    if exceeded := re.search(r"exceeded quota: .*?, requested: (.*?), used", body):
        resources = {re.sub(r"^(requests|limits)\.|=.*", "", r) for r in exceeded[1].split(",")}
        return StartError(
            409,
            f"The hub has used up its share of the cluster ({', '.join(sorted(resources))}). "
            "Try a smaller server, or try again later.",
        )
    if "failed quota" in body:
        return StartError(
            403,
            "The hub's share of the cluster requires a CPU and memory size that this server does "
            "not state. Tell an admin.",
        )
    if re.search(r"(usage|ratio) per (Container|Pod|PersistentVolumeClaim)", body):
        return StartError(
            403, "The cluster does not allow a server of this size. Pick another, or tell an admin."
        )
    return StartError(
        500, "The cluster did not accept this server. Tell an admin: the hub's log has the cause."
    )
