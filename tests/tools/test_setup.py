"""The package list, the shared cache, and the choice of a subnet."""

from ipaddress import IPv4Network

import pytest

from tools.commands.up import spare_subnet
from tools.project import ToolError
from tools.setup import cache
from tools.setup.debian import Package, parse_package_list


def test_reads_the_package_list():
    text = "# note\r\n[one]\r\ngcc  # why\n\n[two]\ngolang-go >= 2:1.21 unless go"
    assert parse_package_list(text) == {
        "one": [Package("gcc")],
        "two": [Package("golang-go", "2:1.21", "go")],
    }


@pytest.mark.parametrize("text", ["\ngcc", "[one]\ngcc clang"])
def test_a_bad_line_in_the_package_list_is_named(text):
    with pytest.raises(ToolError, match=r"packages\.txt:2: "):
        parse_package_list(text)


def test_an_old_package_counts_as_missing():
    package = Package("libraft-dev", "0.22.1", unless="sh")
    assert package.is_missing("0.15.0-1")
    assert not package.is_missing("0.22.1-1~bpo12+1")
    assert not package.is_missing(None)


def test_the_cache_fills_once_and_forgets_a_failed_attempt(tmp_path, monkeypatch):
    def fail(folder):
        (folder / "partial").touch()
        raise ToolError

    monkeypatch.setattr(cache, "CACHE", tmp_path)
    with pytest.raises(ToolError):
        cache.provide("thing", ["1"], fail)
    filled = []
    folders = [cache.provide("thing", [version], filled.append) for version in ("1", "1", "2")]
    assert filled == folders[1:]
    assert not (folders[0] / "partial").exists()


def test_the_tap_subnet_clashes_with_nothing():
    assert spare_subnet([IPv4Network("198.18.0.9/32")]) == IPv4Network("198.18.1.0/24")
    assert spare_subnet([IPv4Network("198.18.0.0/15")]) == IPv4Network("198.51.100.0/24")
    with pytest.raises(ToolError):
        spare_subnet([IPv4Network("192.0.0.0/4")])
