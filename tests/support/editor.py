"""A small catalog, and the editor as an admin or a script uses it."""

TEXT = """\
# Ask the cluster's admins <b>first</b>.
x-sizes:
  usual: &usual {cpu: 2, memory: 2Gi}
pools:
  cpu:
    labels: {pool: "cpu"}
templates:
  small: {<<: *usual, pool: cpu, default: true}  # for reading
  train:
    description: Long runs, with many data loaders.
    pool: cpu
    cpu: 4
    groups: [staff]
quotas:
  default: {cpu: 8, memory: 32Gi}
"""
API = "/hubslice/catalog"


def save(hub, text, **options):
    digest = hub.client.get(API).json()["digest"]
    return hub.client.put(API, json={"text": text, "digest": digest}, **options)


def text_field(page):
    return page.get_by_role("textbox", name="Catalog text")


def paste(page, text):
    """In place of the whole text."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    text_field(page).press("Control+a")
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")


def catalog_of_size(size):
    """A sound catalog of exactly so many bytes, which ends in a comment."""
    entry = "  t{:05}:\n    description: For reading.  # as small\n    cpu: 2\n    pool: cpu\n"
    count = (size - len(TEXT) - 2) // len(entry.format(0))
    text = TEXT.replace("pools:", "".join(map(entry.format, range(count))) + "pools:")
    return text.ljust(size - 1, "#") + "\n"
