"""Turns schemas into C. See docs/protocol.md for the language."""

import argparse
import sys
from pathlib import Path

from . import c_codec, c_header, c_table
from .model import SchemaError
from .parse import parse_file


def write_if_changed(path: Path, text: str) -> None:
    """Leaves an unchanged file alone, so that editing one schema recompiles only its users."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")


def generate(paths: list[Path], with_table: bool) -> dict[str, str]:
    """Returns the text of each output file, by name."""
    schemas = [parse_file(path) for path in paths]
    files = {}
    for schema in schemas:
        files[f"{schema.name}.h"] = c_header.render(schema)
        files[f"{schema.name}.c"] = c_codec.render(schema)
    if with_table:
        files |= c_table.render(schemas)
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="the folder for NAME.h, NAME.c")
    parser.add_argument(
        "--api-table", action="store_true", help="also write protocol/api.h's table"
    )
    parser.add_argument("schemas", type=Path, nargs="+", metavar="NAME.schema")
    arguments = parser.parse_args()
    try:
        for name, text in generate(arguments.schemas, arguments.api_table).items():
            write_if_changed(arguments.output / name, text)
    except (SchemaError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
