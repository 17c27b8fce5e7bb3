"""The operations of the console and the editor. Inputs are the handlers' own models."""

from ...reports import report
from .. import forms
from ..console.logs import LogQuery
from ..console.orders import Order
from ..console.people import PeopleQuery
from ..console.pools import PoolsQuery
from ..console.servers import ServersQuery
from ..editor import api as editor
from ..reports.queries import ReportQuery
from . import console_answers as lists
from . import editor_answers as editing
from .operation import ADMINS, DECIDERS, FULL_ADMINS, Operation

CONSOLE = [
    Operation(
        "GET /pools",
        "listPools",
        "Pools and nodes, free or held",
        DECIDERS,
        lists.Pools,
        query=PoolsQuery,
    ),
    Operation(
        "GET /servers",
        "listServers",
        "What servers reserve and use",
        DECIDERS,
        lists.Servers,
        query=ServersQuery,
    ),
    Operation(
        "POST /servers/{run}/warn",
        "warnOwner",
        "Warn a server's owner",
        ADMINS,
        status=204,
        body=Order,
        errors={409: "It is being stopped, or has no node."},
        notes="`message` must not be empty.",
    ),
    Operation(
        "POST /servers/{run}/stop",
        "stopServer",
        "Stop a server",
        ADMINS,
        status=202,
        body=Order,
        errors={409: "It is being stopped, or has no node."},
    ),
    Operation(
        "GET /people",
        "listPeople",
        "People against their limits",
        DECIDERS,
        lists.People,
        query=PeopleQuery,
    ),
    Operation(
        "GET /teams",
        "listTeams",
        "Teams against their limits",
        DECIDERS,
        lists.Teams,
        query=PeopleQuery,
    ),
    Operation(
        "GET /audit",
        "listAudit",
        "Steps taken, newest first",
        DECIDERS,
        lists.Audit,
        query=LogQuery,
    ),
    Operation(
        "GET /interventions",
        "listInterventions",
        "Refusals and forced stops, newest first",
        DECIDERS,
        lists.Interventions,
        query=LogQuery,
    ),
    Operation(
        "GET /ledger",
        "listLedger",
        "The ledger's rows that touch some days",
        ADMINS,
        lists.Ledger,
        query=forms.LedgerQuery,
    ),
    Operation(
        "GET /reports",
        "getReport",
        "Hours, cost and demand over some days",
        DECIDERS,
        report.Report,
        query=ReportQuery,
        csv=True,
        notes="Give the last day as `until`, or the day after it as `before`.",
    ),
]

CATALOG = [
    Operation("GET /catalog", "getCatalog", "The catalog's text", ADMINS, editing.CatalogFile),
    Operation(
        "PUT /catalog",
        "saveCatalog",
        "Save the catalog",
        FULL_ADMINS,
        editing.CatalogFile,
        body=editor.Edit,
        errors={
            400: "Also if the text has errors, or looks cut short without `on_purpose`.",
            405: "The catalog is read-only.",
            409: "`digest` is no longer the file's.",
            507: "Writing failed.",
        },
    ),
    Operation(
        "POST /catalog/check",
        "checkCatalog",
        "A text's errors and warnings",
        ADMINS,
        editing.Findings,
        body=editor.Draft,
    ),
    Operation(
        "POST /catalog/preview",
        "previewCatalog",
        "What saving a text would change",
        ADMINS,
        editing.Preview,
        body=editor.Draft,
    ),
    Operation(
        "POST /catalog/picker",
        "previewPicker",
        "A user's picker under a text",
        ADMINS,
        editing.TrialPicker,
        body=editor.DraftForUser,
        errors={404: "There is no such user."},
    ),
    Operation(
        "POST /catalog/merge",
        "mergeCatalog",
        "Merge an edit of `base` with the file",
        ADMINS,
        editing.Merged,
        body=editor.DraftAndBase,
    ),
    Operation(
        "GET /catalog/versions",
        "listVersions",
        "Past catalogs, newest first",
        ADMINS,
        editing.Versions,
    ),
    Operation(
        "GET /catalog/versions/{id}",
        "getVersion",
        "A past catalog's text",
        ADMINS,
        editing.VersionText,
    ),
]
