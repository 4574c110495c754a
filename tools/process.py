"""Runs commands to completion, and servers in the background."""

import os
import shlex
import signal
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from tools.project import ROOT, ToolError

Command = Sequence[str | Path]
T = TypeVar("T")


def attempt(
    command: Command,
    *,
    cwd: Path = ROOT,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    timeout: float | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a command and captures what it prints. `env` adds to the environment."""
    return subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        timeout=timeout,
        capture_output=True,
        text=True,
        errors="replace",
    )


def run(
    command: Command,
    *,
    cwd: Path = ROOT,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    timeout: float | None = None,
) -> str:
    """Returns a command's standard output, or raises with all that it printed."""
    result = attempt(command, cwd=cwd, env=env, stdin=stdin, timeout=timeout)
    if result.returncode != 0:
        raise ToolError(
            f"{shlex.join(map(str, command))} ended with status {result.returncode}:\n"
            f"{result.stdout}{result.stderr}".rstrip()
        )
    return result.stdout


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = 60) -> T:
    """Returns the first true value that `probe` gives."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.02)
    return value


# A port stays free until its server starts, so the kernel may offer it again before then.
_promised_ports: deque[int] = deque(maxlen=500)


def free_ports(count: int) -> list[int]:
    """Returns TCP ports that nothing in this network namespace uses now, or was lately given."""
    ports: list[int] = []
    while len(ports) < count:
        with socket.create_server(("127.0.0.1", 0)) as server:
            if (port := server.getsockname()[1]) not in _promised_ports:
                _promised_ports.append(port)
                ports.append(port)
    return ports


def pinned(cores: str | None) -> list[str]:
    """The prefix that confines a command to a list of cores such as "0,2-3"."""
    return ["taskset", "--cpu-list", cores] if cores else []


def as_user(user_id: int | None) -> list[str]:
    """The prefix with which root runs a command as another user."""
    if user_id is None:
        return []
    identity = [f"--reuid={user_id}", f"--regid={user_id}", "--clear-groups"]
    return ["setpriv", *identity, "--pdeathsig=keep"]


class Server:
    """A background process whose output goes to a log file.

    It is killed when the thread that started it ends, so a test that dies leaves nothing running.
    It has a session of its own, so Ctrl-C reaches only the caller, who stops it in order.
    """

    def __init__(
        self, name: str, command: Command, log_path: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = name
        self.log_path = log_path
        with log_path.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *command],
                cwd=log_path.parent,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def status(self) -> int | None:
        """None while it runs, then the exit status, or the negated signal that ended it."""
        return self._process.poll()

    def log(self) -> str:
        """What this run has printed; earlier runs may share the file."""
        with self.log_path.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def wait_ready(self, probe: Callable[[], T | None], timeout: float = 120) -> T:
        """Returns the first true value of `probe`, or raises with the log."""

        def probe_while_alive() -> T | None:
            if self.status is not None:
                raise ToolError(f"{self.name} ended with status {self.status}:\n{self.log()}")
            return probe()

        try:
            return wait_until(probe_while_alive, self.name, timeout)
        except TimeoutError as error:
            self.kill()
            raise ToolError(f"{error}:\n{self.log()}") from None

    def stop(self, signal_number: int = signal.SIGTERM, timeout: float = 60) -> int:
        """Signals it and returns its status. One that outlasts the timeout is killed."""
        self._process.send_signal(signal_number)
        try:
            return self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int:
        self._process.kill()
        return self._process.wait()
