"""Renders a schema's header: its structs, their defaults, and the codecs' declarations."""

from .c_text import Code, c_type, default_number, file_text, function, indent, version_test
from .model import Field, Message, Schema, Struct


def render(schema: Schema) -> str:
    code = ["#pragma once", "", '#include "protocol/wire.h"', ""]
    for api in schema.apis:
        code += [f"#define {api.name.upper()}_API_KEY {api.key}"]
        code += version_constants(api.name, api.request)
    in_apis = {message.name for api in schema.apis for message in (api.request, api.response)}
    for message in schema.messages:
        if message.name not in in_apis:
            code += version_constants(message.name, message)
        for struct in message.structs:
            code += definition(message, struct) + initialiser(struct)
        code += [f"{signature};" for signature in signatures(message).values()]
        code += [f"extern const struct message_type {message.name}_type;", ""]
    return file_text(f"{schema.name}.schema", code)


def version_constants(name: str, message: Message) -> Code:
    first_flexible = message.flexible[0] if message.flexible else "INT16_MAX"
    return [
        f"#define {name.upper()}_MIN_VERSION {message.versions[0]}",
        f"#define {name.upper()}_MAX_VERSION {message.versions[-1]}",
        f"#define {name.upper()}_FIRST_FLEXIBLE {first_flexible}",
        "",
    ]


def signatures(message: Message) -> dict[str, str]:
    name = message.name
    subject = f"struct {name} *message"
    return {
        "decode": f"bool {name}_decode({subject}, struct reader *reader, int16_t version)",
        "size": f"size_t {name}_size(const {subject}, int16_t version)",
        "encode": f"void {name}_encode(const {subject}, struct writer *writer, int16_t version)",
    }


def definition(message: Message, struct: Struct) -> Code:
    members = []
    for field in struct.fields:
        star = "*" if field.is_array or field.is_pointer else ""
        members.append(f"{c_type(field.type)} {star}{field.name};{remark(message, field)}")
        if field.is_array:
            members.append(f"int32_t {field.count_name};")
    return [f"struct {struct.name} {{", *indent(members), "};", ""]


def remark(message: Message, field: Field) -> str:
    versions = version_test(message, field.versions)
    notes = [
        field.comment.replace("*/", "* /").replace("/*", "/ *"),
        "" if versions == "true" else versions,
        "nullable" if field.nullable else "",
        "" if field.tag is None else "tagged",
    ]
    return f" /* {'; '.join(filter(None, notes))} */" if any(notes) else ""


def initialiser(struct: Struct) -> Code:
    defaults = ", ".join(filter(None, map(default, struct.fields)))
    body = [f"*value = (struct {struct.name}){{{defaults}}};"]
    for field in struct.fields:
        if field.embedded:
            body.append(f"{field.embedded.name}_init(&value->{field.name});")
    return function(f"static inline void {struct.name}_init(struct {struct.name} *value)", body)


def default(field: Field) -> str:
    """The field's designated initialiser, unless zero will do."""
    if field.is_array:
        return f".{field.count_name} = -1" if field.starts_null else ""
    if field.nullable and not field.starts_null:
        return f'.{field.name}.data = (const uint8_t *)""'
    return f".{field.name} = {default_number(field)}" if field.number else ""
