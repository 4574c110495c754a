"""Pieces of C that the renderers share. Code is a list of lines."""

from collections.abc import Iterable

from .model import INTEGERS, Field, Message, Struct, overlap

Code = list[str]

PRIMITIVE_TYPES = {
    **{name: f"{name}_t" for name in INTEGERS},
    "bool": "bool",
    "float64": "double",
    "uuid": "struct uuid",
    "string": "struct slice",
    "bytes": "struct slice",
    "records": "struct records",
}


def c_type(item: str | Struct) -> str:
    return f"struct {item.name}" if isinstance(item, Struct) else PRIMITIVE_TYPES[item]


def default_number(field: Field) -> str:
    if field.type == "bool":
        return "true" if field.number else "false"
    if field.number == -(2**63):
        return "INT64_MIN"
    return f"{field.number}U" if field.number >= 2**63 else str(field.number)


def indent(code: Iterable[str]) -> Code:
    return [f"\t{line}" if line else line for line in code]


def block(opening: str, body: Code) -> Code:
    return [f"{opening} {{", *indent(body), "}"]


def function(signature: str, body: Code) -> Code:
    return [signature, "{", *indent(body), "}", ""]


def when(condition: str, body: Code) -> Code:
    if condition == "true":
        return body
    return block(f"if ({condition})", body) if body and condition != "false" else []


def version_test(message: Message, versions: range) -> str:
    """An expression for `version` being one of these, given that it is one of the message's."""
    versions = overlap(versions, message.versions)
    if not versions:
        return "false"
    tests = []
    if versions[0] > message.versions[0]:
        tests.append(f"version >= {versions[0]}")
    if versions[-1] < message.versions[-1]:
        tests.append(f"version <= {versions[-1]}")
    return " && ".join(tests) or "true"


def file_text(source: str, code: Code) -> str:
    return "\n".join([f"/* Generated from {source}. Do not edit. */", *code]).rstrip() + "\n"
