"""A mistake in a schema is reported with its line. The unit tests cover what good ones make."""

import subprocess
import sys

import pytest

from protocol.generator.model import SchemaError, singular
from protocol.generator.parse import parse_file
from tools.project import ROOT

HEADING = "message sample versions 0-3 flexible 2 {\n"
API = "api {} key 7 versions 0\nrequest {{\n}}\nresponse {{\n}}\n"


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("messages sample {", 1, "expected 'api NAME"),
        ("message sample versions 3-1 {\n}", 1, "not a range"),
        ("api sample key 40000 versions 0", 1, "key is too large"),
        ("api sample key 1 versions 0\nresponse {\n}", 2, "expected 'request {'"),
        (HEADING + "a int32", 1, "never closed"),
        (HEADING + "a int24\n}", 2, "unknown type 'int24'"),
        (HEADING + "a int32 tag 0 since 2\n}", 2, "in this order"),
        (HEADING + "a int32?\n}", 2, "cannot be null"),
        (HEADING + "a string? null_since 1\n}", 2, "not both"),
        (HEADING + "a inner null_since 1 {\n}\n}", 2, "takes only '?'"),
        (HEADING + "a int32 since 4\n}", 2, "no version has 'a'"),
        (HEADING + "a int32 since 1 tag 0\n}", 2, "only in flexible versions"),
        (HEADING + "a int32 tag 3000000000\n}", 2, "tag is too large"),
        (HEADING + "a int8 = 128\n}", 2, "cannot be the default"),
        (HEADING + "a string = empty\n}", 2, "cannot be the default"),
        (HEADING + "a int32 tag 0\nb bool tag 0\n}", 3, "tag is used twice"),
        (HEADING + "items []int32\nitem_count int32\n}", 3, "'item_count' is used twice"),
        (HEADING + "a []inner {\nb int8 since 1\n}\n}", 2, "the items have no fields"),
        (HEADING + "a inner {\n}\nb inner {\n}\n}", 4, "'inner' already exists"),
        (HEADING + "}\n" + HEADING + "}", 3, "used twice in this file"),
    ],
)
def test_mistake_is_refused(tmp_path, text, line, reason):
    path = tmp_path / "sample.schema"
    path.write_text(text)
    with pytest.raises(SchemaError) as caught:
        parse_file(path)
    assert str(caught.value).startswith(f"{path}:{line}: ")
    assert reason in str(caught.value)


def test_line_endings_and_a_byte_order_mark_make_no_difference(tmp_path):
    path = tmp_path / "sample.schema"
    path.write_text(HEADING + "\ta string? since 1\n}\n")
    plain = parse_file(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"  \r\n").rstrip())
    assert parse_file(path) == plain


def test_counts_are_named_in_the_singular():
    names = ["topics", "entities", "batches", "addresses", "status", "isr"]
    assert list(map(singular, names)) == ["topic", "entity", "batch", "address", "status", "isr"]


def test_two_apis_cannot_share_a_key(tmp_path):
    path = tmp_path / "sample.schema"
    path.write_text(API.format("first") + API.format("second"))
    command = [
        sys.executable,
        "-B",
        "-m",
        "protocol.generator",
        "--api-table",
        "--output",
        tmp_path,
    ]
    result = subprocess.run([*command, path], cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "first and second both have key 7\n")
