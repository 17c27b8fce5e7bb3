"""The docs' pages, and the examples in them."""

import re
from textwrap import dedent

import pytest

from hubslice_config import Catalog
from tests.support.paths import ROOT

PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
FENCED = re.compile(r"^ *```(\w+)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def examples(page, language):
    blocks = FENCED.findall(PAGES[page].read_text())
    return [dedent(text) for kind, text in blocks if kind == language]


def example(page, language, containing=""):
    (text,) = [text for text in examples(page, language) if containing in text]
    return text


CATALOGS = [
    pytest.param(text, id=f"{page}-{number}")
    for page in PAGES
    for number, text in enumerate(examples(page, "yaml"))
    if Catalog.model_fields.keys() & re.findall(r"(?m)^(\w+):", text)
    if not text.startswith("# workload.yaml")
]
