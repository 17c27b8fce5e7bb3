import re
from urllib.parse import unquote

import pytest

from tests.support.manual import FENCED, PAGES
from tests.support.paths import ROOT


def prose(path):
    return FENCED.sub("", path.read_text())


def links(path):
    """Each as a file and an anchor. Addresses of other sites are left out."""
    for target in re.findall(r"\]\(([^):]+)\)", prose(path)):
        file, _, anchor = unquote(target).partition("#")
        yield (path.parent / file).resolve() if file else path.resolve(), anchor


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=lambda p: p.stem)
def test_links_and_anchors_resolve(path):
    for file, anchor in links(path):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


def test_the_readme_leads_to_every_page_and_a_page_shows_every_image():
    from_readme = {file.name for file, _ in links(PAGES["README"])}
    assert {path.name for path in ROOT.glob("docs/*.md")} <= from_readme
    shown = {file.name for path in PAGES.values() for file, _ in links(path)}
    assert {path.name for path in ROOT.glob("docs/images/*")} <= shown
