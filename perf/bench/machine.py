"""Describes the machine and the software that a run measured."""

import os
import platform
import re
import time
from pathlib import Path

from tools.process import attempt, run
from tools.setup import java


def _field(path: Path, pattern: str) -> str:
    found = re.search(pattern, path.read_text(), re.MULTILINE)
    return found[1] if found else "unknown"


def describe(data_folder: Path, binary: Path, with_kafka: bool) -> dict[str, str]:
    processor = _field(Path("/proc/cpuinfo"), r"^model name\s*: (.*)")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    disk = run(["df", "--output=fstype,source", data_folder]).splitlines()[-1].split()
    commit = attempt(["sh", "-c", "git describe --always --dirty"]).stdout.strip()
    description = {
        "Date": time.strftime("%Y-%m-%d %H:%M %Z"),
        "Machine": f"{processor}, {os.cpu_count()} cores, {memory / 2**30:.0f} GiB",
        "System": f"Linux {platform.release()}, {' on '.join(disk)}",
        "Load average before": f"{os.getloadavg()[0]:.1f}",
        "Millrace": f"{run([binary, 'version']).split()[-1]} {commit}".strip(),
    }
    if with_kafka:
        version = java.kafka_clients_jar().stem.removeprefix("kafka-clients-")
        jdk = _field(java.jdk_home() / "release", r'^JAVA_VERSION="(.*)"')
        description["Kafka"] = f"{version} on JDK {jdk}"
    return description
