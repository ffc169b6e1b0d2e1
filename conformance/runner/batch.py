"""Runs several tests of one suite in one process, and gives each its own verdict."""

import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .platforms import Platform
from .process import ExpiredError
from .results import Verdict
from .suites import Test
from .transcript import Transcript


@dataclass(frozen=True)
class Outcome:
    test: Test
    verdict: Verdict
    seconds: float
    excerpt: str


@dataclass(frozen=True)
class Conditions:
    platform: Platform
    full: bool
    time_limit: float
    must_stop: Callable[[], bool]


class Batch:
    """Tests that get no outcome must be run again.

    A batch ends at its first failure, since a device fault would fail the later tests too.
    """

    def __init__(self, tests: list[Test], conditions: Conditions) -> None:
        self._suite = tests[0].suite
        self._conditions = conditions
        # The harness announces each test so, and keeps its own order.
        self._waiting = {f"{test.name}...": test for test in tests}
        self._begin(None)

    def run(self) -> Iterator[Outcome]:
        names = [test.name for test in self._waiting.values()]
        full = self._conditions.full
        command = self._suite.command(names, full)
        with self._conditions.platform.start(self._suite, command, full) as process:
            try:
                while (line := process.read_line(self._expired)) is not None:
                    if line not in self._waiting or self._suite.protocol != "harness":
                        self._transcript.add(line)
                        continue
                    if self._current is not None:
                        verdict = self._transcript.verdict()
                        yield from self._conclude(verdict)
                        if verdict.is_failure:
                            return
                    self._begin(self._waiting.pop(line))
            except ExpiredError:
                if not self._conditions.must_stop():
                    yield from self._conclude(Verdict.TIMEOUT)
                return
            yield from self._conclude_exit(process.status)

    def _begin(self, test: Test | None) -> None:
        self._current = test
        self._started = time.monotonic()
        self._transcript = Transcript(test.name if test else self._suite.name, self._suite.evidence)

    def _expired(self) -> bool:
        overdue = time.monotonic() - self._started > self._conditions.time_limit
        return overdue or self._conditions.must_stop()

    def _conclude_exit(self, status: int) -> Iterator[Outcome]:
        if status < 0:
            return self._conclude(Verdict.CRASH, f"{signal.strsignal(-status)}\n")
        if status > 0:
            return self._conclude(Verdict.FAIL, f"exit status {status}\n")
        if self._suite.protocol != "harness":
            return self._conclude(self._transcript.verdict(if_unstated=Verdict.PASS))
        return self._conclude(self._transcript.verdict())

    def _conclude(self, verdict: Verdict, note: str = "") -> Iterator[Outcome]:
        """What happens before any test is announced happens to them all."""
        tests = [self._current] if self._current else list(self._waiting.values())
        seconds = (time.monotonic() - self._started) / len(tests)
        for test in tests:
            yield Outcome(test, verdict, seconds, self._transcript.excerpt() + note)
