#!/usr/bin/env python3
"""Speaks like a suite of the CTS. The test writes what each test does into a file beside it."""

import json
import os
import signal
import sys
from pathlib import Path


def act(name: str, behaviour: str) -> bool:
    """Returns whether the test failed."""
    print(f"{name}...", flush=True)
    if behaviour == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if behaviour == "hang":
        signal.pause()
    if behaviour == "exit":
        sys.exit(0)
    if behaviour == "fail":
        print(f"ERROR: 41 is not 42\n{name} FAILED")
        return True
    if behaviour == "skip":
        print(f"{name} test not supported")
    else:
        print(f"{behaviour}\n....{name} passed")
    return False


def main() -> int:
    program, *arguments = sys.argv
    behaviours: dict[str, str] = json.loads(Path(f"{program}.json").read_text())
    start = behaviours.pop("start", None)
    if arguments == ["--list"]:
        print("".join(f"\t{name}\n" for name in sorted(behaviours)), end="")
        return 0
    print("Compute Device Name = Fake 1, Compute Device Vendor = V, Compute Device Version = 3.0")
    if arguments == ["no_such_test"]:
        return 1
    with Path("calls").open("a") as calls:
        print(*arguments, *os.environ.get("FAKE_CAP", "").split(), file=calls)
    if start is not None:
        print(start)
        return 0
    failed = False
    for name, behaviour in behaviours.items():
        if name in arguments:
            # As after a device fault, one failure brings down the rest.
            failed = act(name, "fail" if failed else behaviour)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
