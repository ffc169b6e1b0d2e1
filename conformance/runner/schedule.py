"""Which tests run next, and which share a process."""

from collections.abc import Iterable

from .results import Record, Verdict
from .suites import Test


class Schedule:
    """Failures go first, then tests never run, then the oldest results; quick before slow."""

    def __init__(self, earlier: dict[Test, Record], batch_seconds: float) -> None:
        self._earlier = earlier
        self._batch_seconds = batch_seconds
        self._waiting: list[Test] = []
        self.add(earlier)

    def add(self, tests: Iterable[Test]) -> None:
        self._waiting.extend(tests)
        self._waiting.sort(key=lambda test: (self._urgency(test), self._seconds(test)))

    def take(self, seconds_left: float) -> list[Test]:
        """The next batch that should end in time. If there is none, an empty one."""
        batch: list[Test] = []
        total = 0.0
        for test in self._waiting:
            expected = total + self._seconds(test)
            if expected <= seconds_left and (not batch or self._may_join(batch[0], test, expected)):
                batch.append(test)
                total = expected
        for test in batch:
            self._waiting.remove(test)
        return batch

    def _may_join(self, first: Test, test: Test, expected: float) -> bool:
        return (
            test.suite is first.suite
            and test.suite.protocol == "harness"
            and self._urgency(test) == self._urgency(first)
            and self._batch_seconds > expected
        )

    def _urgency(self, test: Test) -> tuple[int, str]:
        record = self._earlier[test]
        return (0, "") if record.verdict.is_failure else (1, record.when)

    def _seconds(self, test: Test) -> float:
        record = self._earlier[test]
        return test.suite.seconds if record.verdict == Verdict.NOT_RUN else record.seconds
