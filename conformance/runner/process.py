"""A suite's process, read line by line against a deadline."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
from collections import deque
from collections.abc import Callable
from pathlib import Path

# Without this, a crash would take the last of the output with it.
LINE_BUFFERED = ["stdbuf", "-oL"] if shutil.which("stdbuf") else []
POLL_SECONDS = 0.1
LONGEST_LINE = 1 << 16


class ExpiredError(Exception):
    """The time ran out while the process was alive."""


class Process:
    """Leaving the `with` block kills the process and whatever it started."""

    def __init__(self, command: list[str], folder: Path, environment: dict[str, str]) -> None:
        self._child = subprocess.Popen(
            [*LINE_BUFFERED, *command],
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._child.stdout is not None
        self._output = self._child.stdout
        self._lines: deque[bytes] = deque()
        self._partial = b""

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._output.close()
        self._child.wait()

    def read_line(self, expired: Callable[[], bool]) -> str | None:
        """The next line, or None once the process has ended."""
        while not self._lines:
            ended = self._child.poll() is not None
            if expired():
                raise ExpiredError
            if not self._fill(0 if ended else POLL_SECONDS) and ended:
                if not self._partial:
                    return None
                self._end_line()
        return self._lines.popleft().decode(errors="replace").rstrip()

    @property
    def status(self) -> int:
        """The exit status, or minus the number of the fatal signal."""
        return self._child.wait()

    def _fill(self, seconds: float) -> bool:
        if not select.select([self._output], [], [], seconds)[0]:
            return False
        chunk = os.read(self._output.fileno(), LONGEST_LINE)
        if not chunk:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(seconds)
            return False
        *lines, self._partial = (self._partial + chunk).split(b"\n")
        self._lines.extend(lines)
        if len(self._partial) > LONGEST_LINE:
            self._end_line()
        return True

    def _end_line(self) -> None:
        self._lines.append(self._partial)
        self._partial = b""
