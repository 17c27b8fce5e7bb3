"""The catalog's editor."""

from ..paths import API, ID
from . import api, page

ROUTES: list[tuple[str, type]] = [
    (f"{API}/catalog", api.CatalogHandler),
    (f"{API}/catalog/check", api.CheckHandler),
    (f"{API}/catalog/preview", api.PreviewHandler),
    (f"{API}/catalog/picker", api.PickerHandler),
    (f"{API}/catalog/merge", api.MergeHandler),
    (f"{API}/catalog/versions", api.VersionsHandler),
    (f"{API}/catalog/versions/{ID}", api.VersionHandler),
    ("/hubslice/catalog", page.EditorPage),
]
