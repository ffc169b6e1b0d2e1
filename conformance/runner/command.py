"""The command line."""

import argparse
import math
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from .campaign import Campaign, Plan
from .platforms import Platform
from .report import UNEXPLAINED, failures_by_cause, load_known_failures, updated_page
from .results import Record, Results, Verdict
from .suites import Suite, Test, load_suites, matches

FOLDER = Path(__file__).resolve().parent.parent
ROOT = FOLDER.parent
KNOWN_FAILURES = FOLDER / "known_failures.toml"
PAGE = ROOT / "docs/conformance.md"
MODIFIED = "+"

REGRESSION_STATUS = 1
ERROR_STATUS = 2


def verdict_list(text: str) -> list[Verdict]:
    return [Verdict(word) for word in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Runs the Khronos OpenCL conformance tests.")
    action = parser.add_mutually_exclusive_group(required=True).add_argument
    action("--cts", type=Path, metavar="DIR", help="run the tests of this CTS build")
    action("--table", action="store_true", help="remake the tables in docs/conformance.md")

    add = parser.add_argument_group("what to run").add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="such as events or 'basic/async_*'")
    add("--exclude", action="append", default=[], metavar="PATTERN", help="leave these out")
    add("--only", type=verdict_list, metavar="VERDICTS", help="by last result: fail,not-run,...")
    add("--again", action="store_true", help="also what has a result at this commit")
    add("--full", action="store_true", help="do not reduce the long suites")
    add("--list", action="store_true", help="name the chosen tests, and run none")
    add("--suites", type=Path, default=FOLDER / "suites.toml", metavar="FILE")

    add = parser.add_argument_group("on what").add_argument
    add("--culvert", type=Path, default=ROOT / "build/bin/culvert", metavar="COMMAND")
    add("--simulate", action="store_true", help="Culvert on its simulated GPU")
    add("--icd", metavar="LIBRARY", help="another driver, such as libnvidia-opencl.so.1")

    add = parser.add_argument_group("for how long").add_argument
    add("-j", "--jobs", type=int, default=3, help="processes at once (3)")
    add("--budget", type=float, default=math.inf, metavar="SECONDS", help="for the whole run")
    add("--time-limit", type=float, default=300, metavar="SECONDS", help="for one test (300)")
    add("--batch", type=float, default=20, metavar="SECONDS", help="of tests for a process (20)")

    add = parser.add_argument_group("what to record").add_argument
    add("--results", type=Path, default=FOLDER / "results", metavar="DIR")
    add("--commit", help="the commit under test, where git cannot tell")
    add("--log", type=Path, default=ROOT / "build/conformance.log", help="for failures' output")
    add("-q", "--quiet", action="store_true", help="show only failures and the summary")
    options = parser.parse_intermixed_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.icd and options.simulate:
        parser.error("--simulate is for Culvert, and --icd for other drivers")
    if options.commit is not None and not re.fullmatch(r"\S+", options.commit):
        parser.error("--commit must be one word")
    return options


def current_commit() -> str:
    """The checkout's commit, marked if anything but results and documents has changed since."""
    git = ["git", "-C", str(ROOT)]
    try:
        commit = subprocess.check_output([*git, "rev-parse", "--short", "HEAD"], text=True)
        changes = subprocess.check_output(
            [*git, "status", "--porcelain", "--", ":!conformance", ":!docs"]
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise ValueError("git cannot name the commit under test: give --commit") from error
    return commit.strip() + (MODIFIED if changes else "")


def built_suites(options: argparse.Namespace) -> list[Suite]:
    suites = load_suites(options.suites, options.cts)
    built = [suite for suite in suites if suite.binary.is_file()]
    if not built:
        raise ValueError(f"{options.cts} holds no built conformance suite")
    if missing := {suite.binary.name for suite in suites if suite not in built}:
        print(f"Not built: {', '.join(sorted(missing))}", file=sys.stderr)
    # Such as the OpenGL suite on a machine without its libraries.
    if broken := {suite.binary.name for suite in built if not suite.can_start()}:
        print(f"Cannot start: {', '.join(sorted(broken))}", file=sys.stderr)
    return [suite for suite in built if suite.binary.name not in broken]


def select_tests(suites: list[Suite], options: argparse.Namespace) -> tuple[list[Test], list[Test]]:
    """All the tests, and those that the command line names."""
    tests = [test for suite in suites for test in suite.list_tests()]
    for pattern in options.patterns:
        if not any(matches(test.key, [pattern]) for test in tests):
            raise ValueError(f"no test matches {pattern}")
    return tests, [
        test
        for test in tests
        if matches(test.key, options.patterns or ["*"])
        and not matches(test.key, options.exclude)
        and (options.full or not test.full_only)
    ]


def is_due(test: Test, record: Record, commit: str, options: argparse.Namespace) -> bool:
    if options.only:
        return record.verdict in options.only
    if options.again or commit.endswith(MODIFIED) or record.commit != commit:
        return True
    return record.mode not in ("full", test.suite.mode(options.full))


def open_results(folder: Path, facts: dict[str, str], tests: list[Test]) -> Results:
    words = re.findall(r"[a-z0-9]+", f"{facts['platform']} {facts['device']}".lower())
    results = Results.load(folder / f"{'-'.join(words)}.txt")
    results.facts = facts
    for test in tests:
        results.records.setdefault(test.key, Record())
    return results


def summarise(campaign: Campaign, due: int, results: Results, log: Path) -> None:
    counts = Counter(outcome.verdict for outcome in campaign.outcomes)
    counts[Verdict.NOT_RUN] = due - len(campaign.outcomes)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict))
    print(f"Results: {results.path}\nOutput of failures: {log}")
    if unexplained := failures_by_cause(results, load_known_failures(KNOWN_FAILURES)).get(
        UNEXPLAINED
    ):
        print(f"Failures without a cause in {KNOWN_FAILURES.name}: {len(unexplained)}")
    for outcome in campaign.regressions:
        print(f"Regression: {outcome.test.key} passed before, and is now {outcome.verdict}")


def run_tests(options: argparse.Namespace) -> int:
    suites = built_suites(options)
    tests, chosen = select_tests(suites, options)
    if options.list:
        print("\n".join(test.key for test in chosen))
        return 0
    if options.icd:
        platform = Platform.other(options.icd)
    else:
        platform = Platform.culvert(options.culvert, options.simulate)
    commit = options.commit or current_commit()
    results = open_results(options.results, platform.describe(suites[0]), tests)
    due = [test for test in chosen if is_due(test, results.records[test.key], commit, options)]
    print(
        f"{platform.name} on {results.facts['device']}: {len(due)} of {len(chosen)} tests are due"
    )

    plan = Plan(
        platform=platform,
        commit=commit,
        full=options.full,
        jobs=options.jobs,
        budget=options.budget,
        time_limit=options.time_limit,
        batch_seconds=options.batch,
        quiet=options.quiet,
    )
    options.log.parent.mkdir(parents=True, exist_ok=True)
    with options.log.open("w") as log:
        campaign = Campaign(plan, due, results, log)
        campaign.run()
    summarise(campaign, len(due), results, options.log)
    return REGRESSION_STATUS if campaign.regressions else 0


def main() -> int:
    options = parse_arguments()
    try:
        if options.table:
            known = load_known_failures(KNOWN_FAILURES)
            PAGE.write_text(updated_page(PAGE.read_text(), options.results, known))
            return 0
        return run_tests(options)
    except (ValueError, OSError, subprocess.SubprocessError) as error:
        print(f"conformance/run: {error}", file=sys.stderr)
        return ERROR_STATUS
