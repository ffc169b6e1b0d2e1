"""conformance/run, as a user runs it, against suites that only pretend."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from runner import command, report
from runner.results import Record, Results, Verdict
from runner.suites import load_suites
from runner.transcript import Transcript


class RunnerTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.results = self.folder / "fake-fake-1.txt"
        shutil.copy(Path(__file__).with_name("fake_suite.py"), self.folder / "suite")

    def run_suite(
        self, behaviours: dict[str, str], *options: str, table: str = ""
    ) -> subprocess.CompletedProcess[str]:
        (self.folder / "suite.json").write_text(json.dumps(behaviours))
        (self.folder / "suites.toml").write_text(f'[fake]\nbinary = "suite"\n{table}')
        (self.folder / "calls").write_text("")
        fixed = "--cts . --suites suites.toml --results . --log log --icd libfake.so --commit a -j1"
        return subprocess.run(
            [sys.executable, command.FOLDER / "run", *fixed.split(), *options],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )

    def records(self) -> dict[str, Record]:
        records = Results.load(self.results).records
        return {key.removeprefix("fake/"): record for key, record in records.items()}

    def verdicts(self) -> dict[str, str]:
        return {key: record.verdict for key, record in self.records().items()}

    def calls(self) -> list[str]:
        return (self.folder / "calls").read_text().splitlines()

    def test_tells_verdicts_apart_and_goes_on_after_each_mishap(self) -> None:
        behaviours = {"z": "", "y": "fail", "x": "crash", "w": "exit", "v": "skip", "u": ""}
        self.assertEqual(self.run_suite(behaviours).returncode, 0)
        self.assertEqual(
            self.verdicts(),
            {"z": "pass", "y": "fail", "x": "crash", "w": "fail", "v": "unsupported", "u": "pass"},
        )
        self.assertEqual(self.calls(), ["u v w x y z", "u v w x", "u v w", "u v"])
        self.assertRegex((self.folder / "log").read_text(), r"fake/y: fail\n.*41 is not 42")

    def test_goes_on_without_a_suite_that_lacks_a_library(self) -> None:
        (self.folder / "broken").write_text("#!/bin/sh\nexit 127\n")
        (self.folder / "broken").chmod(0o755)
        run = self.run_suite({"a": ""}, table='[other]\nbinary = "broken"')
        self.assertIn("Cannot start: broken", run.stderr)
        self.assertEqual(self.verdicts(), {"a": "pass"})

    def test_a_hang_is_a_time_out(self) -> None:
        self.run_suite({"a": "hang", "b": ""}, "--time-limit", "3")
        self.assertEqual(self.verdicts(), {"a": "timeout", "b": "pass"})

    def test_the_budget_stops_a_test_without_judging_it(self) -> None:
        run = self.run_suite({"a": "hang", "b": ""}, "--budget", "1", table="seconds = 0.1")
        self.assertEqual(run.returncode, 0)
        self.assertEqual(self.verdicts(), {"a": "not-run", "b": "not-run"})

    def test_a_suite_that_skips_itself_is_unsupported(self) -> None:
        self.run_suite({"start": "Test skipped while initialization", "a": "", "b": ""})
        self.assertEqual(self.verdicts(), {"a": "unsupported", "b": "unsupported"})

    def test_a_pass_without_the_evidence_of_work_is_unsupported(self) -> None:
        self.run_suite({"a": "", "b": "Testing 1"}, table='evidence = "Testing"')
        self.assertEqual(self.verdicts(), {"a": "unsupported", "b": "pass"})

    def test_a_suite_that_runs_nothing_does_not_pass(self) -> None:
        self.run_suite({"start": "Usage: suite", "a": ""})
        self.assertEqual(self.verdicts(), {"a": "fail"})

    def test_a_suite_without_the_harness_is_judged_by_its_status(self) -> None:
        self.run_suite({"a": "", "b": "fail"}, table='protocol = "status"')
        self.assertEqual(self.verdicts(), {"a": "pass", "b": "fail"})

    def test_resumes_and_at_a_new_commit_starts_with_failures(self) -> None:
        behaviours = {"a": "", "b": "", "c": "fail", "d": ""}
        self.run_suite(behaviours, "fake/a")
        self.run_suite(behaviours, "--exclude", "*/[bd]")
        self.assertEqual(self.calls(), ["c"])
        self.run_suite(behaviours, "--commit", "b")
        self.assertEqual(self.calls(), ["c", "b d", "a"])
        self.run_suite(behaviours, "--commit", "b", "--only", "fail")
        self.assertEqual(self.calls(), ["c"])

    def test_a_lost_pass_is_an_error(self) -> None:
        self.run_suite({"a": ""})
        run = self.run_suite({"a": "skip"}, "--again")
        self.assertEqual(run.returncode, 1)
        self.assertIn("Regression: fake/a", run.stdout)

    def test_records_the_mode(self) -> None:
        table = 'reduced = ["-w"]\nreduced_environment.FAKE_CAP = "1G"\nfull_only = "b"'
        table += '\nreduced_last = ["-last"]'
        self.run_suite({"a": "", "b": ""}, table=table)
        self.assertEqual(self.calls(), ["-w a -last 1G"])
        self.assertEqual([record.mode for record in self.records().values()], ["reduced", ""])
        self.run_suite({"a": "", "b": ""}, "--full", table=table)
        self.assertEqual(self.calls(), ["b", "a"])
        self.assertEqual([record.mode for record in self.records().values()], ["full", "full"])

    def test_variants_multiply(self) -> None:
        table = 'variants.max = { arguments = ["max"], each = [["CL_R", "CL_RG"]] }'
        self.run_suite({"a": ""}, "fake/a", table=table)
        self.assertEqual(self.calls(), ["max CL_R a", "max CL_RG a"])
        self.assertEqual(self.verdicts(), {"fake.max.r/a": "pass", "fake.max.rg/a": "pass"})

    def test_mistakes_are_named_and_lose_nothing(self) -> None:
        self.assertIn("no test matches typo", self.run_suite({"a": ""}, "typo").stderr)
        self.results.write_text("<<<<<<< ours\n")
        run = self.run_suite({"a": ""})
        self.assertEqual(run.returncode, 2)
        self.assertIn("fake-fake-1.txt:1: not a result", run.stderr)
        self.assertEqual(self.results.read_text(), "<<<<<<< ours\n")


class TranscriptTest(unittest.TestCase):
    def verdict(self, *lines: str) -> Verdict:
        transcript = Transcript("t")
        for line in lines:
            transcript.add(line)
        return transcript.verdict()

    def test_passing_by_skipping_is_unsupported(self) -> None:
        for remarks in [
            ["Device does not support CL_EXEC_NATIVE_KERNEL."],
            ["Testing", "extension cl_khr_create_command_queue is not supported."],
            ["one", "two", "Double is not supported, test not run."],
            ["int - SVM_ATOMICS not supported", "long - SVM_ATOMICS not supported"],
        ]:
            with self.subTest(remarks):
                self.assertEqual(self.verdict(*remarks, "t passed"), Verdict.UNSUPPORTED)
        self.assertEqual(self.verdict("t skipped (requires at least 3.1)"), Verdict.UNSUPPORTED)

    def test_skipping_a_part_is_a_pass(self) -> None:
        for remarks in [
            ["Skipping image format: CL_A", "CL_R is right"],
            ["int is right", "long is right", "half is not supported"],
            ["Extension cl_khr_fp16 not supported; skipping half tests."],
            ["clCreatePipe: CL_INVALID_OPERATION: pipes are not supported"],
        ]:
            with self.subTest(remarks):
                self.assertEqual(self.verdict(*remarks, "t passed"), Verdict.PASS)

    def test_a_failure_after_the_verdict_counts(self) -> None:
        self.assertEqual(self.verdict("t passed", "clFinish failed: -5"), Verdict.FAIL)


class RecordsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.known = report.load_known_failures(command.KNOWN_FAILURES)

    def test_the_report_counts_and_explains(self) -> None:
        records = {
            "s.v/a": Record(Verdict.PASS, "reduced", "c1"),
            "s.v/b": Record(Verdict.CRASH, "full", "c2"),
            "s/c": Record(Verdict.FAIL, "full", "c2"),
            "s/d": Record(),
        }
        facts = {"platform": "culvert", "device": "G", "version": "3.0"}
        known = [report.KnownFailure(["s/b"], "Why."), report.KnownFailure(["s"], "No.", "other")]
        text = report.device_section(Results(Path("g.txt"), facts, records), known)
        self.assertIn("| s | 1 | 1 | 1 |  |  | 1 | full, reduced |", text)
        self.assertIn(f"| `s.v/b` | Why. |\n| `s/c` | {report.UNEXPLAINED} |", text)

    def test_the_report_gives_untried_suites_one_row(self) -> None:
        records = {"a/x": Record(), "a/y": Record(), "b/x": Record(Verdict.PASS, "full", "c1")}
        facts = {"platform": "culvert", "device": "G", "version": "3.0"}
        text = report.device_section(Results(Path("g.txt"), facts, records), [])
        self.assertIn("| a |  |  |  |  |  | 2 |  |", text)
        text = report.device_section(Results(Path("g.txt"), facts, records | {"c/x": Record()}), [])
        self.assertIn(
            "| b | 1 |  |  |  |  |  | full |\n| 2 other suites |  |  |  |  |  | 3 |", text
        )
        self.assertNotIn("| a |", text)

    def test_the_table_of_suites_names_each_variant_once(self) -> None:
        names = [suite.name for suite in load_suites(command.FOLDER / "suites.toml", Path())]
        self.assertIn("image_copy.max.rgba.float", names)
        self.assertEqual(len(names), len(set(names)))

    def test_the_page_shows_the_committed_results(self) -> None:
        page = command.PAGE.read_text()
        updated = report.updated_page(page, command.FOLDER / "results", self.known)
        self.assertEqual(page, updated, "run conformance/run --table")

    def test_every_committed_failure_has_a_cause(self) -> None:
        for path in (command.FOLDER / "results").glob("*.txt"):
            failures = report.failures_by_cause(Results.load(path), self.known)
            self.assertEqual(failures.get(report.UNEXPLAINED, []), [], path.name)
