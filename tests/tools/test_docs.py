"""The manual's links lead somewhere, and the README lists every page."""

import re

from tools.project import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def linked_from(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())
    return {(page.parent / target).resolve() for target in targets}


def test_every_link_has_its_file():
    assert [target for page in PAGES for target in linked_from(page) if not target.exists()] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - linked_from(PAGES[0]) == set()
