"""Running processes side by side, and leaving none behind."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NoReturn, Self

import psutil

from threadfleet_core.errors import SetupError

LOOPBACK = "127.0.0.1"
START_TIMEOUT = 60
Command = Sequence[str | Path]


class Supervisor:
    """Starts processes in stages and stops them in reverse, so that Redis outlives its clients."""

    def __init__(self, *, patience: float) -> None:
        self._patience = patience
        """Seconds between a stage's SIGTERM and its SIGKILL."""
        self._stages: list[dict[str, subprocess.Popen[bytes]]] = []
        self._relays: list[threading.Thread] = []
        self._descendants: set[psutil.Process] = set()

    def __enter__(self) -> Self:
        return self

    def start(
        self, commands: Mapping[str, Command], env: Mapping[str, str], *, stdin: str = ""
    ) -> None:
        stage: dict[str, subprocess.Popen[bytes]] = {}
        self._stages.append(stage)
        for name, command in commands.items():
            stage[name] = process = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C must reach us alone, or the order is lost.
            )
            assert process.stdin is not None
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(stdin.encode())
            relay = threading.Thread(target=_relay, args=(name, process.stdout), daemon=True)
            relay.start()
            self._relays.append(relay)

    def wait_until(self, name: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not is_ready():
            self._check()
            if time.monotonic() > deadline:
                raise SetupError(f"{name} was not ready after {START_TIMEOUT} seconds.")
            time.sleep(0.02)
        self._note_descendants()

    def wait_for_port(self, name: str, port: int) -> None:
        self.wait_until(name, lambda: _is_listening(port))

    def watch(self) -> NoReturn:
        """Raises once any process has ended."""
        while True:
            self._check()
            time.sleep(0.5)

    def __exit__(self, *_: object) -> None:
        self._note_descendants()
        for stage in reversed(self._stages):
            self._stop(list(stage.values()))
        for process in self._descendants:
            with suppress(psutil.Error):
                process.kill()
        for relay in self._relays:
            relay.join(timeout=1)

    def _check(self) -> None:
        self._note_descendants()
        for stage in self._stages:
            for name, process in stage.items():
                if (status := process.poll()) is not None:
                    raise SetupError(
                        f"{name} ended with status {status}, so the rest were stopped. "
                        "See its last lines above."
                    )

    def _note_descendants(self) -> None:
        """Agents have process groups of their own, and cannot be found once their worker dies."""
        self._descendants = {each for each in self._descendants if each.is_running()}
        for stage in self._stages:
            for process in stage.values():
                if process.poll() is None:
                    with suppress(psutil.Error):
                        self._descendants.update(
                            psutil.Process(process.pid).children(recursive=True)
                        )

    def _stop(self, processes: list[subprocess.Popen[bytes]]) -> None:
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + self._patience
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.monotonic())
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def _relay(name: str, output: IO[bytes]) -> None:
    with output:
        for line in output:
            # With the terminal gone we still read, or the process would block on its pipe.
            with suppress(OSError):
                sys.stdout.write(f"{name:<10} | {line.decode(errors='replace').rstrip()}\n")
                sys.stdout.flush()
