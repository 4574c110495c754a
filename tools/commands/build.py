"""Builds the programs in build/."""

import argparse

from tools.meson import PLAIN
from tools.project import announce


def build_programs(*targets: str) -> None:
    PLAIN.configure()
    announce("Building")
    PLAIN.compile(*targets)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev build", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="build only these")
    build_programs(*parser.parse_args(arguments).targets)
    return 0
