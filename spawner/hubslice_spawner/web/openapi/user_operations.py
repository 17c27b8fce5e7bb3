"""The operations on servers, upgrades and the line. Inputs are the handlers' own models."""

from .. import forms
from ..answers.choices import Choices
from ..answers.quota import Quota
from ..idle.keeping import Keeping
from ..idle.reports import Report
from ..schedule.bookings import NewBooking
from ..schedule.waitlist import Joining, Starting
from . import answers
from . import console_answers as lists
from .operation import ADMINS, DECIDERS, OWNER, OWNER_IN_PERSON, Operation

_ONE_THING = "Name `template`; or `cpu` or `memory`, in all; or `budget`, `amount` and `scope`."


# The handlers of a person's routes read these three one field at a time.
class ServerQuery(forms.Fields):
    server: str = ""


class PayerQuery(ServerQuery):
    team: str | None = None


class PickerQuery(PayerQuery):
    seen: str = ""


SERVERS = [
    Operation(
        "GET /users/{user}/templates",
        "listTemplates",
        "What each template's start would be told now",
        OWNER,
        answers.Templates,
        query=PayerQuery,
    ),
    Operation(
        "GET /users/{user}/quota",
        "getQuota",
        "Use against each limit and budget",
        OWNER,
        Quota,
        errors={503: "The hub cannot reach the cluster."},
    ),
    Operation(
        "GET /users/{user}/picker",
        "watchPicker",
        "The picker's changing parts",
        OWNER,
        answers.PickerParts,
        query=PickerQuery,
        notes="Waits 25 s for a change from `seen`. Also takes the spawn form's `profile` fields.",
    ),
    Operation(
        "GET /users/{user}/status",
        "getStatus",
        "A server's run and notices",
        OWNER,
        answers.Status,
        query=ServerQuery,
    ),
    Operation(
        "POST /users/{user}/extend",
        "extendRun",
        "Put off the end of a run",
        OWNER,
        answers.Status,
        body=forms.Extension,
        errors={
            403: "Also if the run has not that many hours left to add.",
            409: "The server is not running.",
        },
    ),
    Operation(
        "POST /users/{user}/keep",
        "keepRun",
        "Answer a warning that the GPU is idle",
        OWNER,
        answers.Status,
        body=Keeping,
        errors={403: "Also if the run cannot be kept again.", 409: "The server is not running."},
    ),
    Operation(
        "POST /users/{user}/usage",
        "reportUsage",
        "Report what a server used",
        OWNER,
        answers.Pace,
        query=ServerQuery,
        body=Report,
        errors={409: "The server is not running.", 429: "It reports too often."},
        notes="Spans come oldest first. `gpu` and `gpu_peak` are shares of the time.",
    ),
    Operation(
        "GET /users/{user}/gpu-metrics",
        "getGpuMetrics",
        "A server's GPUs, as DCGM sees them",
        OWNER,
        answers.GpuMetrics,
        query=ServerQuery,
    ),
]

UPGRADES = [
    Operation(
        "GET /users/{user}/upgrade-choices",
        "listUpgradeChoices",
        "What an upgrade form offers",
        OWNER,
        Choices,
        query=ServerQuery,
    ),
    Operation(
        "GET /users/{user}/requests",
        "listOwnRequests",
        "A user's requests",
        OWNER,
        answers.Requests,
    ),
    Operation(
        "POST /users/{user}/requests",
        "createRequest",
        "Ask for an upgrade",
        OWNER,
        answers.Request,
        status=201,
        body=forms.NewRequest,
        errors={409: "It cannot be asked for as things stand.", 429: "They have asked too often."},
        notes=_ONE_THING,
    ),
    Operation(
        "POST /users/{user}/requests/preview",
        "previewRequest",
        "What would become of a request",
        OWNER,
        answers.Outlook,
        body=forms.NewRequest,
        errors={409: "It cannot be asked for as things stand."},
        notes=_ONE_THING,
    ),
    Operation(
        "POST /users/{user}/requests/{id}/withdraw",
        "withdrawRequest",
        "Withdraw a request",
        OWNER,
        answers.Request,
        errors={409: "It is decided already."},
    ),
    Operation(
        "POST /users/{user}/requests/{id}/restart",
        "restartIntoUpgrade",
        "Restart into an approved upgrade",
        OWNER_IN_PERSON,
        answers.Request,
        status=202,
        body=forms.Consent,
        errors={409: "The new server could not start, or files would be lost without `lose_home`."},
    ),
    Operation(
        "GET /requests",
        "listRequests",
        "Requests that wait for the caller",
        DECIDERS,
        answers.Requests,
    ),
    Operation(
        "POST /requests/{id}/approve",
        "approveRequest",
        "Approve a request",
        DECIDERS,
        answers.Request,
        body=forms.Answer,
        errors={409: "It is decided already, or can no longer be met."},
        notes="What the body names replaces what was asked for.",
    ),
    Operation(
        "POST /requests/{id}/deny",
        "denyRequest",
        "Deny a request",
        DECIDERS,
        answers.Request,
        body=forms.Answer,
        errors={409: "It is decided already."},
        notes="Only `message` counts.",
    ),
    Operation("GET /grants", "listGrants", "Grants in force", ADMINS, answers.Grants),
    Operation(
        "POST /grants",
        "createGrant",
        "Give a grant",
        ADMINS,
        answers.Grant,
        status=201,
        body=forms.NewGrant,
        notes="Name one of `user`, `group` and `team`; and `template`, or `budget` and `amount`.",
    ),
    Operation("POST /grants/{id}/revoke", "revokeGrant", "Revoke a grant", ADMINS, status=204),
]

LINE = [
    Operation(
        "GET /users/{user}/waitlist", "getPlace", "A user's place in line", OWNER, answers.OwnPlace
    ),
    Operation(
        "POST /users/{user}/waitlist",
        "joinLine",
        "Join the line for a template",
        OWNER,
        answers.OwnPlace,
        status=201,
        body=Joining,
        errors={
            403: "Also if they are over quota, or the template needs approval.",
            409: "It has no line, or they are in another.",
            429: "They have joined too often.",
        },
        notes="`auto_start` needs `servers`. `options` are as for a start.",
    ),
    Operation(
        "POST /users/{user}/waitlist/leave", "leaveLine", "Leave the line", OWNER, status=204
    ),
    Operation(
        "POST /users/{user}/waitlist/start",
        "startInPlace",
        "Start in the place that is held",
        OWNER_IN_PERSON,
        answers.OwnPlace,
        status=202,
        body=Starting,
        errors={409: "No place is held, or the server runs and `replace` is not set."},
    ),
    Operation("GET /waitlist", "listLine", "Those in line", DECIDERS, lists.Waitlist),
    Operation(
        "GET /bookings",
        "listBookings",
        "Every team's bookings, by their start",
        DECIDERS,
        lists.Bookings,
    ),
    Operation(
        "POST /bookings",
        "createBooking",
        "Book seats",
        DECIDERS,
        lists.Booking,
        status=201,
        body=NewBooking,
        errors={409: "The seats do not fit.", 429: "There are too many bookings."},
        notes="A time without an offset is in the catalog's zone. A lead of several names `team`.",
    ),
    Operation(
        "POST /bookings/{id}/cancel", "cancelBooking", "Cancel a booking", DECIDERS, status=204
    ),
]
