"""One run: workers take batches until the tests or the budget end, and record as they go."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TextIO

from .batch import Batch, Conditions, Outcome
from .platforms import Platform
from .results import Record, Results, Verdict
from .schedule import Schedule
from .suites import Test

SAVE_SECONDS = 1


@dataclass(frozen=True)
class Plan:
    platform: Platform
    commit: str
    full: bool
    jobs: int
    budget: float
    time_limit: float
    batch_seconds: float
    quiet: bool


class Campaign:
    def __init__(self, plan: Plan, tests: list[Test], results: Results, log: TextIO) -> None:
        self.outcomes: list[Outcome] = []
        self.regressions: list[Outcome] = []
        self._plan = plan
        self._results = results
        self._log = log
        self._total = len(tests)
        self._schedule = Schedule(
            {test: results.records[test.key] for test in tests}, plan.batch_seconds
        )
        self._when = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M")
        self._saved = time.monotonic()
        self._deadline = self._saved + plan.budget
        self._lock = threading.Lock()  # Guards the schedule, the results and the output.

    def run(self) -> None:
        """An interrupt ends the budget: tests under way are stopped, and keep their old results."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._end_budget)
        try:
            with ThreadPoolExecutor(self._plan.jobs) as pool:
                for worker in [pool.submit(self._work) for _ in range(self._plan.jobs)]:
                    worker.result()
        finally:
            self._results.save()

    def _end_budget(self, *_: object) -> None:
        self._deadline = time.monotonic()

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _work(self) -> None:
        plan = self._plan
        conditions = Conditions(
            plan.platform, plan.full, plan.time_limit, lambda: self._seconds_left() < 0
        )
        tests: list[Test] = []
        while True:
            with self._lock:
                self._schedule.add(tests)
                tests = self._schedule.take(self._seconds_left())
            if not tests:
                return
            for outcome in Batch(tests, conditions).run():
                tests.remove(outcome.test)
                with self._lock:
                    self._record(outcome)

    def _record(self, outcome: Outcome) -> None:
        key, verdict = outcome.test.key, outcome.verdict
        self.outcomes.append(outcome)
        if self._results.records[key].verdict == Verdict.PASS and verdict != Verdict.PASS:
            self.regressions.append(outcome)
        mode = outcome.test.suite.mode(self._plan.full)
        self._results.records[key] = Record(
            verdict, mode, self._plan.commit, self._when, outcome.seconds
        )
        if time.monotonic() - self._saved > SAVE_SECONDS or outcome.seconds > SAVE_SECONDS:
            self._results.save()
            self._saved = time.monotonic()
        if verdict.is_failure or outcome in self.regressions[-1:]:
            print(f"=== {key}: {verdict}\n{outcome.excerpt}", file=self._log, flush=True)
        if verdict.is_failure or not self._plan.quiet:
            progress = f"[{len(self.outcomes)}/{self._total}]"
            print(f"{progress} {verdict:11} {key} {outcome.seconds:.1f}s", flush=True)
