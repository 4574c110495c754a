"""The manual's links lead somewhere, and the README lists every page."""

from tests.links import linked_from
from tools.project import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_link_has_its_file():
    assert [target for page in PAGES for target in linked_from(page) if not target.exists()] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - linked_from(PAGES[0]) == set()
