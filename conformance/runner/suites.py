"""The table of suites, and the tests that a built CTS has for each."""

import functools
import itertools
import re
import subprocess
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

INTEGERS = ["uchar", "char", "ushort", "short", "uint", "int", "ulong", "long"]
TYPES = [*INTEGERS, "half", "float", "double"]
LINKER_FAILURE = 127
ROUNDINGS = ["", "_rte", "_rtp", "_rtn", "_rtz"]


@dataclass(eq=False)
class Suite:
    """One way of starting one binary. suites.toml describes the fields."""

    name: str
    binary: Path
    arguments: list[str] = field(default_factory=list)
    reduced: list[str] = field(default_factory=list)
    reduced_last: list[str] = field(default_factory=list)
    reduced_environment: dict[str, str] = field(default_factory=dict)
    tests: str = ".*"
    full_only: str = ""
    evidence: str = ""
    seconds: float = 0.5
    protocol: str = "harness"

    def mode(self, full: bool) -> str:
        """A suite that has nothing to reduce always runs in full."""
        is_reducible = self.reduced or self.reduced_last or self.reduced_environment
        return "reduced" if is_reducible and not full else "full"

    def command(self, names: Iterable[str], full: bool) -> list[str]:
        if self.protocol == "conversions":
            names = [conversion for name in names for conversion in conversions_to(name)]
        before, after = ([], []) if full else (self.reduced, self.reduced_last)
        return [str(self.binary), *self.arguments, *before, *names, *after]

    def can_start(self) -> bool:
        """False if the dynamic linker refuses the binary."""
        try:
            self.list_tests()
        except subprocess.CalledProcessError as error:
            if error.returncode != LINKER_FAILURE:
                raise
            return False
        return True

    def list_tests(self) -> list["Test"]:
        names = TYPES if self.protocol == "conversions" else listed_names(self.binary)
        return [Test(self, name) for name in names if re.fullmatch(self.tests, name)]


@dataclass(frozen=True)
class Test:
    suite: Suite
    name: str

    @property
    def key(self) -> str:
        return f"{self.suite.name}/{self.name}"

    @property
    def full_only(self) -> bool:
        return re.fullmatch(self.suite.full_only, self.name) is not None


def family(key: str) -> str:
    """The suite of a test such as image_copy.small/2D, without the variant."""
    return re.split(r"[./]", key)[0]


def matches(key: str, patterns: Iterable[str]) -> bool:
    """Whether a shell pattern names the test, its variant or its suite."""
    suite, _, name = key.partition("/")
    spellings = (key, suite, family(key), f"{family(key)}/{name}")
    return any(fnmatchcase(spelling, pattern) for pattern in patterns for spelling in spellings)


def conversions_to(destination: str) -> list[str]:
    saturations = ["", "_sat"] if destination in INTEGERS else [""]
    return [
        f"{destination}{saturation}{rounding}_{source}"
        for source, saturation, rounding in itertools.product(TYPES, saturations, ROUNDINGS)
    ]


@functools.cache
def listed_names(binary: Path) -> list[str]:
    listing = subprocess.run(
        [binary, "--list"], capture_output=True, text=True, check=True, timeout=60
    )
    return re.findall(r"^\t(\S+)$", listing.stdout, re.MULTILINE)


def expand(
    name: str, keys: dict[str, Any], cts: Path, lists: dict[str, list[str]]
) -> Iterator[Suite]:
    if variants := keys.pop("variants", None):
        for variant, overrides in variants.items():
            yield from expand(f"{name}.{variant}", keys | overrides, cts, lists)
        return
    binary = cts / keys.pop("binary")
    arguments = keys.pop("arguments", [])
    choices = [lists[each] if isinstance(each, str) else each for each in keys.pop("each", [])]
    for choice in itertools.product(*choices):
        words = [re.sub("^CL_(FILTER_)?", "", word).lower() for word in choice]
        yield Suite(".".join([name, *words]), binary, [*arguments, *choice], **keys)


def load_suites(table: Path, cts: Path) -> list[Suite]:
    """`cts` is the CTS's build folder, or the test_conformance folder in it."""
    if (cts / "test_conformance").is_dir():
        cts /= "test_conformance"
    rows = tomllib.loads(table.read_text())
    lists = rows.pop("lists", {})
    return [
        suite for name, keys in rows.items() for suite in expand(name, keys, cts.resolve(), lists)
    ]
