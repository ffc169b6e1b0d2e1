"""The driver under test, and how a program is made to use it alone."""

import re
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from .process import ExpiredError, Process
from .suites import Suite

CULVERT = "culvert"
DEVICE_LINE = re.compile(
    r"Compute Device Name = (.*), Compute Device Vendor = .*, Compute Device Version = ([^,]*)"
)
PROBE_SECONDS = 60


@dataclass
class Platform:
    name: str
    launcher: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def culvert(command: Path, simulate: bool) -> "Platform":
        found = shutil.which(command)
        if found is None:
            raise ValueError(f"{command} is missing: build Culvert, or give --culvert")
        options = ["--simulate"] if simulate else []
        return Platform(CULVERT, [str(Path(found).resolve()), "run", *options, "--"])

    @staticmethod
    def other(library: str) -> "Platform":
        name = Path(library).name.removeprefix("lib").partition(".so")[0]
        if "/" in library:
            library = str(Path(library).resolve())
        return Platform(name, [], {"OCL_ICD_VENDORS": library, "OCL_ICD_FILENAMES": library})

    def start(self, suite: Suite, command: list[str], full: bool) -> Process:
        environment = self.environment | ({} if full else suite.reduced_environment)
        return Process([*self.launcher, *command], suite.binary.parent, environment)

    def describe(self, suite: Suite) -> dict[str, str]:
        """Asks a suite which device it finds, by giving it no test that it knows."""
        deadline = time.monotonic() + PROBE_SECONDS
        lines = []
        with self.start(suite, [str(suite.binary), "no_such_test"], full=True) as process:
            try:
                while (line := process.read_line(lambda: time.monotonic() > deadline)) is not None:
                    if found := DEVICE_LINE.search(line):
                        return {"platform": self.name, "device": found[1], "version": found[2]}
                    lines.append(line)
            except ExpiredError:
                lines.append(f"(no answer in {PROBE_SECONDS} seconds)")
        raise ValueError("\n".join([f"{suite.binary} finds no device:", *lines]))
