"""Reads a schema file, and refuses any that would not make a sound codec."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .model import (
    EVERY_VERSION,
    INTEGERS,
    LAST_VERSION,
    LENGTH_SIZES,
    NO_VERSION,
    PRIMITIVES,
    Api,
    Field,
    Message,
    Schema,
    SchemaError,
    Struct,
    overlap,
    since,
)

NAME = r"[a-z][a-z0-9_]*"
VERSIONS = r"versions (?P<first>\d+)(?:-(?P<last>\d+))?(?: flexible (?P<flexible>\d+))?"
API = re.compile(rf"api (?P<name>{NAME}) key (?P<key>\d+) {VERSIONS}")
MESSAGE = re.compile(rf"message (?P<name>{NAME}) {VERSIONS} \{{")
FIELD = re.compile(
    rf"(?P<name>{NAME}) (?P<array>\[\])?(?P<type>{NAME})(?P<nullable>\?)?"
    r"(?: since (?P<since>\d+))?(?: until (?P<until>\d+))?(?: null_since (?P<null_since>\d+))?"
    r"(?: tag (?P<tag>\d+))?(?: = (?P<default>\S+))?(?P<opens> \{)?"
)
FIELD_FORM = "NAME []TYPE? since N until N null_since N tag N = DEFAULT {"


@dataclass
class Line:
    place: str
    text: str
    comment: str

    def error(self, reason: str) -> SchemaError:
        return SchemaError(f"{self.place}: {reason}")

    def require(self, condition: object, reason: str) -> None:
        if not condition:
            raise self.error(reason)


def read_lines(path: Path) -> Iterator[Line]:
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), start=1):
        text, _, comment = line.partition("#")
        if text.strip():
            yield Line(f"{path}:{number}", " ".join(text.split()), comment.strip())


def parse_file(path: Path) -> Schema:
    schema = Schema(path.stem)
    lines = read_lines(path)
    for line in lines:
        if match := API.fullmatch(line.text):
            api = parse_api(line, match, lines)
            schema.apis.append(api)
            schema.messages += [api.request, api.response]
        elif match := MESSAGE.fullmatch(line.text):
            schema.messages.append(parse_message(match["name"], line, match, lines))
        else:
            raise line.error(
                "expected 'api NAME key N versions A-B flexible N' "
                "or 'message NAME versions A-B flexible N {'"
            )
        names = [struct.name for message in schema.messages for struct in message.structs]
        line.require(len(set(names)) == len(names), "a struct's name is used twice in this file")
    return schema


def parse_api(heading: Line, match: re.Match[str], lines: Iterator[Line]) -> Api:
    heading.require(int(match["key"]) in INTEGERS["int16"], "the key is too large")
    messages = []
    for part in ("request", "response"):
        line = next(lines, heading)
        line.require(line.text == f"{part} {{", f"expected '{part} {{'")
        messages.append(parse_message(f"{match['name']}_{part}", heading, match, lines))
    return Api(match["name"], int(match["key"]), *messages)


def parse_message(name: str, heading: Line, match: re.Match[str], lines: Iterator[Line]) -> Message:
    versions = range(int(match["first"]), int(match["last"] or match["first"]) + 1)
    heading.require(versions and versions[-1] <= LAST_VERSION, "the versions are not a range")
    flexible = since(int(match["flexible"])) if match["flexible"] else NO_VERSION
    message = Message(Struct(name), versions, flexible)
    parse_fields(message, message.root, heading, lines)
    return message


def parse_fields(message: Message, struct: Struct, opening: Line, lines: Iterator[Line]) -> None:
    for line in lines:
        if line.text == "}":
            return
        field = parse_field(message, line, lines)
        check_field(message, field, line)
        struct.fields.append(field)
        check_unique(struct, line)
    raise opening.error("'{' is never closed")


def parse_field(message: Message, line: Line, lines: Iterator[Line]) -> Field:
    match = FIELD.fullmatch(line.text)
    if not match:
        raise line.error(f"expected '}}' or a field, its parts in this order: {FIELD_FORM}")
    field = Field(
        name=match["name"],
        type=parse_type(message, line, match, lines),
        is_array=bool(match["array"]),
        versions=range(int(match["since"] or 0), int(match["until"] or LAST_VERSION) + 1),
        tag=int(match["tag"]) if match["tag"] else None,
        comment=line.comment,
    )
    line.require(
        not (match["nullable"] and match["null_since"]), "give '?' or null_since, not both"
    )
    if match["nullable"]:
        field.nullable = EVERY_VERSION
    elif match["null_since"]:
        line.require(field.is_array or isinstance(field.type, str), "a struct takes only '?'")
        field.nullable = since(int(match["null_since"]))
    if field.tag is not None:
        line.require(
            not match["since"] or field.versions.start in message.flexible,
            "a tagged field exists only in flexible versions",
        )
        field.versions = overlap(field.versions, message.flexible)
    field.starts_null = bool(field.nullable)
    if match["default"]:
        set_default(field, match["default"], line)
    return field


def parse_type(
    message: Message, line: Line, match: re.Match[str], lines: Iterator[Line]
) -> str | Struct:
    name = match["type"]
    if not match["opens"]:
        line.require(name in PRIMITIVES or name in message.nested, f"unknown type '{name}'")
        return message.nested.get(name, name)
    struct = Struct(f"{message.name}_{name}")
    parse_fields(message, struct, line, lines)
    line.require(name not in PRIMITIVES and name not in message.nested, f"'{name}' already exists")
    message.nested[name] = struct
    return struct


def set_default(field: Field, text: str, line: Line) -> None:
    scalar = field.type if isinstance(field.type, str) and not field.is_array else ""
    if text == "empty" and field.nullable and not field.is_pointer:
        field.starts_null = False
    elif scalar == "bool" and text in ("true", "false"):
        field.number = int(text == "true")
    elif scalar in INTEGERS and text in ("min", "max"):
        field.number = INTEGERS[scalar][0 if text == "min" else -1]
    elif scalar in INTEGERS and re.fullmatch(r"-?\d+", text) and int(text) in INTEGERS[scalar]:
        field.number = int(text)
    else:
        raise line.error(f"'{text}' cannot be the default of '{field.name}'")


def check_field(message: Message, field: Field, line: Line) -> None:
    line.require(overlap(field.versions, message.versions), f"no version has '{field.name}'")
    may_be_null = field.is_array or isinstance(field.type, Struct) or field.type in LENGTH_SIZES
    line.require(may_be_null or not field.nullable, f"a {field.type} cannot be null")
    line.require((field.tag or 0) in INTEGERS["int32"], "the tag is too large")
    if field.is_array:
        # Otherwise the input's size would not bound the count.
        line.require(message.least_item_size(field), "in some version the items have no fields")


def check_unique(struct: Struct, line: Line) -> None:
    names = [field.name for field in struct.fields]
    names += [field.count_name for field in struct.fields if field.is_array]
    for name in names:
        line.require(names.count(name) == 1, f"'{name}' is used twice")
    tags = [field.tag for field in struct.tagged_fields]
    line.require(len(set(tags)) == len(tags), "the tag is used twice")
