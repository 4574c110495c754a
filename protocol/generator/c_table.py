"""Renders the tables behind protocol/api.h, the types in a file apart so that they link apart."""

from itertools import pairwise

from .c_text import Code, file_text, indent
from .model import Api, Schema, SchemaError


def render(schemas: list[Schema]) -> dict[str, str]:
    apis = sorted((api for schema in schemas for api in schema.apis), key=lambda api: api.key)
    for first, second in pairwise(apis):
        if first.key == second.key:
            raise SchemaError(f"{first.name} and {second.name} both have key {first.key}")
    includes = ['#include "protocol/api.h"']
    headers = [f'#include "{schema.name}.h"' for schema in schemas]
    files = {
        "api_keys.h": keys(apis),
        "api_infos.c": includes + table("api_info", [(api, info(api)) for api in apis]),
        "api_codecs.c": includes
        + headers
        + table("api_codec", [(api, codec(api)) for api in apis]),
    }
    return {name: file_text("the schemas", code) for name, code in files.items()}


def constant(api: Api) -> str:
    return f"API_{api.name.upper()}"


def keys(apis: list[Api]) -> Code:
    members = [f"{constant(api)} = {api.key}," for api in apis]
    limit = f"#define API_KEY_LIMIT {apis[-1].key + 1} /* above every key */"
    return ["#pragma once", "", "enum api_key {", *indent(members), "};", "", limit]


def table(struct: str, rows: list[tuple[Api, str]]) -> Code:
    lines = [f"[{constant(api)}] = {{{row}}}," for api, row in rows]
    return ["", f"const struct {struct} {struct}s[API_KEY_LIMIT] = {{", *indent(lines), "};"]


def info(api: Api) -> str:
    versions, flexible = api.request.versions, api.request.flexible
    first_flexible = flexible[0] if flexible else "INT16_MAX"
    return f'"{api.title}", {constant(api)}, {versions[0]}, {versions[-1]}, {first_flexible}'


def codec(api: Api) -> str:
    return f"&{api.request.name}_type, &{api.response.name}_type"
