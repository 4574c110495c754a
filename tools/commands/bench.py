"""Measures Millrace beside Apache Kafka."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

from tools.commands.build import build_programs
from tools.setup import debian, java, python


def main(arguments: list[str]) -> NoReturn:
    debian.install("build", "bench", "java", "python")
    with ThreadPoolExecutor() as downloads:
        interpreter = downloads.submit(python.interpreter)
        jars = downloads.submit(java.kafka_jars)
        build_programs()
        jars.result()
    os.execv(interpreter.result(), [str(interpreter.result()), "-m", "perf.bench", *arguments])
