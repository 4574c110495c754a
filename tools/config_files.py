"""Writes the two kinds of settings file: Java properties and INI."""

from collections.abc import Mapping
from pathlib import Path

Settings = Mapping[str, object]


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def write_properties(path: Path, settings: Settings) -> None:
    lines = (f"{key}={_text(value)}\n" for key, value in settings.items())
    path.write_text("".join(lines).replace("\\", "\\\\"))


def write_ini(path: Path, sections: Mapping[str, Settings]) -> None:
    blocks = (
        f"[{name}]\n" + "".join(f"{key} = {_text(value)}\n" for key, value in section.items())
        for name, section in sections.items()
    )
    path.write_text("\n".join(blocks))
