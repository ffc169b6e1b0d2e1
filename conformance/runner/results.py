"""The results of one platform on one device: a text file with a line for each test."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    CRASH = "crash"
    TIMEOUT = "timeout"
    UNSUPPORTED = "unsupported"
    NOT_RUN = "not-run"

    @property
    def is_failure(self) -> bool:
        return self in (Verdict.FAIL, Verdict.CRASH, Verdict.TIMEOUT)


@dataclass(frozen=True)
class Record:
    verdict: Verdict = Verdict.NOT_RUN
    mode: str = ""
    commit: str = ""
    when: str = ""
    seconds: float = 0

    def __str__(self) -> str:
        if self.verdict == Verdict.NOT_RUN:
            return self.verdict
        return f"{self.verdict} {self.mode} {self.commit} {self.when} {self.seconds:.1f}"

    @staticmethod
    def parse(text: str) -> "Record":
        if text == Verdict.NOT_RUN:
            return Record()
        verdict, mode, commit, when, seconds = text.split()
        return Record(Verdict(verdict), mode, commit, when, float(seconds))


@dataclass
class Results:
    path: Path
    facts: dict[str, str] = field(default_factory=dict)  # The platform, the device, its version.
    records: dict[str, Record] = field(default_factory=dict)

    @staticmethod
    def load(path: Path) -> "Results":
        results = Results(path)
        lines = path.read_text().splitlines() if path.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                if line.startswith("# "):
                    name, value = line[2:].split(": ", 1)
                    results.facts[name] = value
                elif line:
                    key, text = line.split(" ", 1)
                    results.records[key] = Record.parse(text)
            except ValueError as error:
                raise ValueError(f"{path}:{number}: not a result: {line}") from error
        return results

    def save(self) -> None:
        """Replaces the file in one step, so that a run may be killed at any moment."""
        lines = [f"# {name}: {value}\n" for name, value in self.facts.items()]
        lines += [f"{key} {record}\n" for key, record in sorted(self.records.items())]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".draft")
        draft.write_text("".join(lines))
        draft.replace(self.path)
