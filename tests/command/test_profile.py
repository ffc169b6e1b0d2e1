"""Seeing inside a program: the profile, the trace and the NVTX ranges of the demo."""

import itertools
import json
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from test_command import BUILD, COMMAND, CommandTest

DEMO: list[str | Path] = [BUILD / "bin/culvert_demo", "--small"]
VECTOR_BYTES = 4 << 18


class ProfileTest(CommandTest):
    def slices(self) -> list[dict[str, Any]]:
        events = json.loads((self.folder / "trace.json").read_bytes().decode())["traceEvents"]
        return [event for event in events if event["ph"] == "X"]

    def test_the_tables_count_every_call(self) -> None:
        result = self.culvert("run", "--simulate", "--profile", *DEMO)
        self.assertNotIn("Kernel", result.stdout)
        self.assertRegex(result.stderr, r"\nmultiply +2( +[-\d.e]+){3} +256 +\d+ +0 +2048 +\d+%\n")
        self.assertRegex(result.stderr, r"\nsaxpy +2 ")
        self.assertRegex(result.stderr, r"\nwrite buffer +5 .* 2\.294\n")
        self.assertRegex(result.stderr, r"\nread buffer +2 .* 1\.114\n")
        self.assertRegex(result.stderr, r"\ncompile +1 ")
        self.assertRegex(result.stderr, r"\nassemble +1 ")

    def test_a_table_says_what_each_variant_assumes(self) -> None:
        result = self.culvert("run", "--simulate", "--profile", *DEMO, CULVERT_ADAPT="force")
        self.assertRegex(result.stderr, r"\nSpecialised kernel +calls +gain +assumes\n")
        self.assertRegex(result.stderr, r"\nmultiply +\d +untried +\w+ = \d+, .*group 16x16, ")

    def test_the_trace_keeps_the_order_of_the_queue(self) -> None:
        self.culvert("run", "--simulate", "--trace", "trace.json", *DEMO)
        slices = sorted(self.slices(), key=lambda event: event["ts"])
        work = [event for event in slices if "map" not in event["name"]]
        write, read = ["write buffer"], ["read buffer"]
        self.assertEqual(
            [event["name"] for event in work[2:]],
            write * 2 + ["saxpy"] * 2 + read + write * 3 + ["multiply"] * 2 + read,
        )
        self.assertEqual(work[2]["args"], {"bytes": VECTOR_BYTES})
        for earlier, later in itertools.pairwise(work[2:]):
            self.assertGreater(earlier["dur"], 0)
            self.assertLess(earlier["ts"] + earlier["dur"] / 2, later["ts"])

    def test_covers_child_processes_and_keeps_odd_names_as_text(self) -> None:
        # The program runs the demo twice, and gives a kernel a name that only SPIR-V could.
        program = f"""if True:
            import os, pathlib, subprocess
            for _ in range(2):
                subprocess.run({[str(word) for word in DEMO]}, check=True)
            records = pathlib.Path(os.environ["CULVERT_RECORD"])
            odd = records.read_bytes().replace(b"multiply", b'"}}\\\\\\n\\xff\\x1b\\xc3\\xa9')
            records.write_bytes(odd + odd[:10])
        """
        options = ["--simulate", "--profile", "--trace=trace.json"]
        result = self.culvert("run", *options, sys.executable, "-c", program)
        spelled = r"\"}\\\n\xff\x1bé"
        self.assertIn(f"\n{spelled} ", result.stderr)
        processes = [event["pid"] for event in self.slices() if event["name"] == spelled]
        self.assertEqual((len(processes), len(set(processes))), (4, 2))

    def test_a_long_name_gets_a_line_of_its_own(self) -> None:
        name = "long" * 20
        program = f"""if True:
            from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p
            cl = CDLL("libOpenCL.so.1")
            def create(kind, *arguments):
                function = getattr(cl, "clCreate" + kind)
                function.restype = c_void_p
                return c_void_p(function(*arguments, None))
            platform, device = c_void_p(), c_void_p()
            cl.clGetPlatformIDs(1, byref(platform), None)
            cl.clGetDeviceIDs(platform, c_size_t(1), 1, byref(device), None)
            context = create("Context", None, 1, byref(device), None, None)
            queue = create("CommandQueueWithProperties", context, device, None)
            source = c_char_p(b"kernel void {name}() {{}} kernel void brief() {{}}")
            program = create("ProgramWithSource", context, 1, byref(source), None)
            cl.clBuildProgram(program, 0, None, None, None, None)
            for name in (b"{name}", b"brief"):
                kernel, size = create("Kernel", program, name), byref(c_size_t(1))
                cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, size, None, 0, None, None)
            cl.clFinish(queue)
        """
        result = self.culvert("run", "--simulate", "--profile", sys.executable, "-c", program)
        self.assertIn(f"\n{name}\n{1:29} ", result.stderr)
        self.assertIn(f"\nbrief{1:24} ", result.stderr)

    def test_ends_as_the_program_did_and_leaves_no_file(self) -> None:
        (self.folder / "temporary").mkdir()
        for script, status in {"exit 3": 3, "kill -KILL $$": -signal.SIGKILL}.items():
            words = ["run", "--profile", "sh", "-c", script]
            result = self.culvert(*words, status=status, TMPDIR="temporary")
            self.assertIn("ran no command", result.stderr)
        self.assertEqual(list((self.folder / "temporary").iterdir()), [])

    def test_a_signal_reaches_the_program(self) -> None:
        words: list[str | Path] = [COMMAND, "run", "--profile", "cat"]
        pipe = subprocess.PIPE
        with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as process:
            assert process.stdin and process.stdout and process.stderr
            process.stdin.write(b"ready\n")
            process.stdout.readline()
            process.terminate()
            self.assertEqual(process.wait(), -signal.SIGTERM)
            self.assertIn(b"ran no command", process.stderr.read())

    def test_a_bad_trace_path_is_refused_before_the_run(self) -> None:
        result = self.culvert("run", "--trace", "none/trace.json", "echo", "ran", status=1)
        self.assertEqual(result.stdout, "")
        self.assertIn("cannot write none/trace.json", result.stderr)

    def test_nvtx_ranges_appear_only_when_asked_for(self) -> None:
        def output(nvtx: str) -> str:
            printer = str(BUILD / "lib/libculvert_nvtx_printer.so")
            words = ["run", "--simulate", *DEMO]
            return self.culvert(*words, NVTX_INJECTION64_PATH=printer, CULVERT_NVTX=nvtx).stdout

        marked = output("1")
        for name, count in {"compile": 1, "write buffer": 5, "saxpy": 2}.items():
            self.assertEqual(marked.count(f"push {name}\npop\n"), count, name)
        self.assertNotIn("push", output("0"))
