"""Builds our Go programs."""

import os
from pathlib import Path

from tools.process import run
from tools.setup import cache, debian


def compiled_program(module: Path) -> Path:
    def build_into(folder: Path) -> None:
        debian.install("go")
        # Debian's Go is older than franz-go needs, and has to be allowed to fetch a newer one.
        from_debian = debian.installed_versions([debian.Package("golang-go")])
        toolchain = {"GOTOOLCHAIN": os.environ.get("GOTOOLCHAIN", "auto")} if from_debian else {}
        command = ["go", "build", "-buildvcs=false", "-o", str(folder / module.name)]
        run(command, cwd=module, env={"CGO_ENABLED": "0", **toolchain})

    sources = sorted([*module.glob("*.go"), *module.glob("go.*")])
    return cache.provide(f"go-{module.name}", sources, build_into) / module.name
