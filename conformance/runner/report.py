"""The tables of docs/conformance.md, made from the results and the known failures."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .platforms import CULVERT
from .results import Record, Results, Verdict
from .suites import family, matches

BEGIN = "<!-- conformance/run --table writes what follows. -->\n"
END = "<!-- It writes no further. -->\n"
UNEXPLAINED = "Not yet explained."


@dataclass(frozen=True)
class KnownFailure:
    tests: list[str]
    cause: str
    device: str = "*"


def load_known_failures(path: Path) -> list[KnownFailure]:
    return [KnownFailure(**row) for row in tomllib.loads(path.read_text()).get("failure", [])]


def failures_by_cause(results: Results, known: list[KnownFailure]) -> dict[str, list[str]]:
    """Empty for other platforms, whose faults are not ours to explain."""
    if results.facts["platform"] != CULVERT:
        return {}
    here = [row for row in known if fnmatchcase(results.path.stem, row.device)]
    groups = defaultdict(list)
    for key, record in sorted(results.records.items()):
        if record.verdict.is_failure:
            cause = next((row.cause for row in here if matches(key, row.tests)), UNEXPLAINED)
            groups[cause].append(key)
    return groups


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def count_row(name: str, records: list[Record]) -> list[str]:
    counts = Counter(record.verdict for record in records)
    modes = sorted({record.mode for record in records} - {""})
    return [name, *(str(counts[verdict] or "") for verdict in Verdict), ", ".join(modes)]


def suite_rows(suites: dict[str, list[Record]]) -> list[list[str]]:
    """Suites of which nothing has run share one row, if there are several."""
    untried = [name for name, members in suites.items() if set(members) == {Record()}]
    if len(untried) > 1:
        together = [record for name in untried for record in suites[name]]
        suites = {name: members for name, members in suites.items() if name not in untried}
        suites[f"{len(untried)} other suites"] = together
    return [count_row(name, members) for name, members in suites.items()]


def device_section(results: Results, known: list[KnownFailure]) -> str:
    suites = defaultdict(list)
    for key, record in sorted(results.records.items()):
        suites[family(key)].append(record)
    records = list(results.records.values())
    rows = suite_rows(suites)
    commits = sorted({record.commit for record in records} - {""})
    text = (
        f"### {results.facts['platform']} on {results.facts['device']}\n\n"
        f"The device reports `{results.facts['version']}`. Commits: {', '.join(commits)}.\n\n"
    )
    text += table(["suite", *Verdict, "mode"], [*rows, count_row("**all**", records)])
    if failures := failures_by_cause(results, known):
        rows = [[", ".join(f"`{key}`" for key in keys), cause] for cause, keys in failures.items()]
        text += "\n" + table(["failing tests", "cause"], rows)
    return text


def updated_page(page: str, folder: Path, known: list[KnownFailure]) -> str:
    """The page, with the part between its markers made anew."""
    sections = [device_section(Results.load(path), known) for path in sorted(folder.glob("*.txt"))]
    before, rest = page.split(BEGIN)
    body = "\n".join(sections) or "No results have been recorded.\n"
    return f"{before}{BEGIN}\n{body}\n{rest[rest.index(END) :]}"
