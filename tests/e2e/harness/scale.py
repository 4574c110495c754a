"""How much work a test does: a little by default, and the full count with ./dev test --long."""

import os

LONG = os.environ.get("MILLRACE_LONG") == "1"


def scaled(short, long):
    return long if LONG else short
