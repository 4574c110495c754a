"""Writes shapes.c: where each message keeps each field, so that one test can fill any of them."""

import sys
from pathlib import Path

from protocol.generator.c_text import c_type
from protocol.generator.model import LAST_VERSION, Field, Struct
from protocol.generator.parse import parse_file

KINDS = {"bool": "BOOL", "string": "SLICE", "bytes": "SLICE", "records": "RECORDS"}


def field_row(owner: Struct, field: Field) -> str:
    parts = {
        "name": f'"{field.name}"',
        "offset": f"offsetof({c_type(owner)}, {field.name})",
        "item_size": f"sizeof({c_type(field.type)})",
        "since": field.versions[0],
        "until": field.versions[-1],
        "null_since": field.nullable[0] if field.nullable else LAST_VERSION,
        "tagged": int(field.tag is not None),
        "is_pointer": int(field.is_pointer),
    }
    if isinstance(field.type, Struct):
        parts |= {"kind": "SHAPE_STRUCT", "item": f"&{field.type.name}_shape"}
    else:
        parts["kind"] = f"SHAPE_{KINDS.get(field.type, 'FIXED')}"
    if field.is_array:
        parts["count_offset"] = f"offsetof({c_type(owner)}, {field.count_name})"
    return "{" + ", ".join(f".{name} = {value}" for name, value in parts.items()) + "},"


def shape(struct: Struct) -> list[str]:
    name = struct.name
    return [
        f"static void start_{name}(void *value) {{ {name}_init(value); }}",
        f"static const struct shape_field {name}_fields[] = {{",
        *(field_row(struct, field) for field in struct.fields),
        "{0}};",
        f"static const struct shape {name}_shape = {{start_{name}, {name}_fields}};",
    ]


def main() -> None:
    schemas = [parse_file(Path(path)) for path in sys.argv[2:]]
    messages = [message for schema in schemas for message in schema.messages]
    code = ['#include "tests/unit/protocol/shape.h"']
    code += [f'#include "{schema.name}.h"' for schema in schemas]
    code += [line for message in messages for struct in message.structs for line in shape(struct)]
    code += ["const struct message_shape message_shapes[] = {"]
    code += [f"{{&{message.name}_type, &{message.name}_shape}}," for message in messages]
    Path(sys.argv[1]).write_text("\n".join([*code, "{0}};", ""]))


if __name__ == "__main__":
    main()
