"""What one test printed, and the verdict that it amounts to."""

import re
from collections import deque

from .results import Verdict

# The harness's own words for a test, or a whole suite, that it did not run.
HARNESS_SKIP = re.compile(
    r"skipped \(requires at least|test currently not implemented|Test skipped while initialization"
)
# Many tests instead say that they cannot run, and return success.
WHOLE_SKIP = re.compile(
    r"skipping (the |this |long )?(test|function)\b|test not (run|executed)", re.IGNORECASE
)
SOME_SKIP = re.compile(
    r"\bskip(ping|ped)\b|\bunsupported\b|(not|n't) (\w+ )?support|can ?not test", re.IGNORECASE
)
# These look like the above, but come from tests that did their work: a count of skipped inputs,
# the lack of one type or size among several, and a driver's explanation of a call that it refused.
NOT_A_SKIP = re.compile(
    r"Skipped \d|skipping (double|half) tests|as local_size is small|\bCL_INVALID_\w+"
)
ERROR = re.compile(r"error|fail", re.IGNORECASE)

KEPT_ERRORS = 8
KEPT_LINES = 30
KEPT_COLUMNS = 300


class Transcript:
    """Takes a test's output line by line, and keeps a bounded part of it."""

    def __init__(self, name: str, evidence: str = "") -> None:
        self._missing_evidence = evidence
        self._conclusions = {
            f"{name} passed": Verdict.PASS,
            f"{name} FAILED": Verdict.FAIL,
            f"{name} test not supported": Verdict.UNSUPPORTED,
        }
        self._stated: Verdict | None = None
        self._last_remark = ""
        self._working_lines = 0
        self._count = 0
        self._first_errors: list[tuple[int, str]] = []
        self._tail: deque[tuple[int, str]] = deque(maxlen=KEPT_LINES)

    def add(self, line: str) -> None:
        if not line.strip():
            return
        self._keep(line)
        if re.search(self._missing_evidence, line):
            self._missing_evidence = ""
        for ending, verdict in self._conclusions.items():
            # Progress marks may precede it on the line.
            if line.endswith(ending):
                self._stated = verdict
                return
        if self._stated is None:
            self._remark(line)
        elif line.startswith("clFinish failed"):
            self._stated = Verdict.FAIL

    def _keep(self, line: str) -> None:
        self._count += 1
        entry = (self._count, line[:KEPT_COLUMNS])
        self._tail.append(entry)
        if len(self._first_errors) < KEPT_ERRORS and ERROR.search(line):
            self._first_errors.append(entry)

    def _remark(self, line: str) -> None:
        if HARNESS_SKIP.search(line):
            self._stated = Verdict.UNSUPPORTED
        elif not NOT_A_SKIP.search(line):
            self._last_remark = line
            self._working_lines += SOME_SKIP.search(line) is None

    def _skipped_itself(self) -> bool:
        """Whether it showed no work, ended by giving up, or did little but make excuses."""
        if self._missing_evidence or WHOLE_SKIP.search(self._last_remark):
            return True
        return self._working_lines <= 1 and SOME_SKIP.search(self._last_remark) is not None

    def verdict(self, if_unstated: Verdict = Verdict.FAIL) -> Verdict:
        verdict = self._stated or if_unstated
        if verdict == Verdict.PASS and self._skipped_itself():
            return Verdict.UNSUPPORTED
        return verdict

    def excerpt(self) -> str:
        """The first errors and the last lines, with their numbers."""
        entries = sorted({*self._first_errors, *self._tail})
        return "".join(f"{number:6} {line}\n" for number, line in entries)
