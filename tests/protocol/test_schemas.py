"""Holds our schemas, and the codecs made from them, to the specifications in Kafka's own jar."""

import itertools
import random
import re
from difflib import SequenceMatcher
from pathlib import Path

import pytest

from protocol.generator.model import INTEGERS, Struct
from protocol.generator.parse import parse_file
from tests.e2e.wire import codec, specs
from tests.e2e.wire.primitives import Reader
from tools.kafka import java_command
from tools.process import run
from tools.project import ROOT
from tools.setup.java import compiled_classes

APIS = [parse_file(path).apis[0] for path in sorted(ROOT.glob("protocol/messages/*.schema"))]
each_api = pytest.mark.parametrize("api", APIS, ids=lambda api: api.name)
each_part = pytest.mark.parametrize("part", ["request", "response"])

# Kafka 4 no longer specifies this version, so it is pinned by a unit test instead.
DROPPED = {("OffsetCommit", 1)}


def specified_versions(api):
    return [version for version in api.request.versions if (api.title, version) not in DROPPED]


def spec_name(api, part):
    return api.title + part.title()


def present(fields, version):
    return [field for field in fields if version in field.versions]


def pairs(struct, spec_fields, version):
    """Each of our fields in this version beside Kafka's, at every depth, a struct at a time."""
    found = list(zip(present(struct.fields, version), present(spec_fields, version), strict=True))
    yield found
    for ours, theirs in found:
        if isinstance(ours.type, Struct):
            yield from pairs(ours.type, theirs.fields, version)


def each_struct(api, part):
    spec = specs.message(spec_name(api, part))
    for version in specified_versions(api):
        for struct in pairs(getattr(api, part).root, spec.fields, version):
            yield version, struct


@pytest.fixture(scope="module")
def facts():
    """The rows that Facts.java prints, by their first word."""
    output = run(java_command("Facts", classes=compiled_classes(Path(__file__).parent)))
    rows = [line.split() for line in output.splitlines()]
    return {kind: [row[1:] for row in rows if row[0] == kind] for kind in ("api", "error")}


def test_error_codes_are_kafkas(facts):
    text = (ROOT / "protocol" / "errors.h").read_text()
    ours = [list(row) for row in re.findall(r"X\(([A-Z_]+), (-?\d+), (\w+)\)", text)]
    assert ours == facts["error"]


@each_api
def test_key_and_versions_are_kafkas(api, facts):
    oldest, newest = next(row[1:] for row in facts["api"] if int(row[0]) == api.key)
    assert specified_versions(api)[0] == int(oldest)
    assert specified_versions(api)[-1] <= int(newest)
    for part in ("request", "response"):
        spec = specs.message(spec_name(api, part))
        assert spec.api_key == api.key
        assert getattr(api, part).flexible == spec.flexible_versions


@each_api
@each_part
def test_fields_have_kafkas_layout(api, part):
    for version, struct in each_struct(api, part):
        for ours, theirs in struct:
            place = f"{ours.name} in version {version}"
            assert ("struct" if isinstance(ours.type, Struct) else ours.type) == theirs.type, place
            assert ours.is_array == theirs.is_array, place
            assert (version in ours.nullable) == (version in theirs.nullable_versions), place
            assert ours.tag == (theirs.tag if version in theirs.tagged_versions else None), place
            if isinstance(theirs.default, int):
                assert ours.number == theirs.default, place
            if ours.tag is not None:
                assert ours.starts_null == (theirs.default is None), place


def likeness(ours, theirs):
    return SequenceMatcher(None, ours.name, theirs.name).ratio()


@each_api
@each_part
def test_neighbours_of_one_type_are_not_swapped(api, part):
    """The layout cannot show this, so the names must: a swap may not make both of them closer."""
    for _, struct in each_struct(api, part):
        for (first, its), (second, others) in itertools.combinations(struct, 2):
            if (its.type, its.is_array) == (others.type, others.is_array):
                gain = likeness(first, others) - likeness(first, its)
                other_gain = likeness(second, its) - likeness(second, others)
                assert min(gain, other_gain) <= 0, f"{first.name} and {second.name}"


def sample_item(field, version, dice):
    if field.type == "struct":
        return sample_struct(field.fields, version, dice)
    if field.type in INTEGERS:
        return dice.randrange(INTEGERS[field.type].start, INTEGERS[field.type].stop)
    size = dice.choice([0, 1, 9, 126, 127, 300])
    others = {
        "bool": dice.random() < 0.5,
        "float64": dice.uniform(-1e9, 1e9),
        "uuid": dice.randbytes(16),
        "string": dice.randbytes(size).hex()[:size],
    }
    return others.get(field.type, dice.randbytes(size))


def sample_struct(fields, version, dice):
    values = {"unknown_tags": {200: b"future"}} if dice.random() < 0.3 else {}
    for field in present(fields, version):
        if field.tag is not None and dice.random() < 0.3:
            continue
        if version in field.nullable_versions and dice.random() < 0.3:
            values[field.name] = None
        elif field.is_array:
            values[field.name] = [
                sample_item(field, version, dice) for _ in range(dice.randrange(3))
            ]
        else:
            values[field.name] = sample_item(field, version, dice)
    return values


def without_unknown_tags(value):
    if isinstance(value, dict):
        return {k: without_unknown_tags(v) for k, v in value.items() if k != "unknown_tags"}
    return [without_unknown_tags(item) for item in value] if isinstance(value, list) else value


@each_api
@each_part
def test_generated_code_reads_and_writes_what_the_specification_says(api, part, probe):
    name = spec_name(api, part)
    for version in specified_versions(api):
        dice = random.Random(f"{name} {version}")
        samples = [sample_struct(specs.message(name).fields, version, dice) for _ in range(10)]
        sent = [codec.encode(name, version, sample) for sample in samples]
        echoed = Reader(probe(b"".join(sent), "echo", api.key, version, part))
        for sample in samples:
            known = Reader(codec.encode(name, version, without_unknown_tags(sample)))
            assert codec.decode(name, version, echoed) == codec.decode(name, version, known)
        echoed.finish()
