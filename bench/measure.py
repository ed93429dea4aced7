"""Runs a command and says what it cost. A run counts only if its answer is right, since a wrong one is cheap."""

import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

MOST_RUNS = 31


class Failure(Exception):
    """A run gave the wrong answer, or none in time."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.mebibytes:.0f} MiB"


def typical(costs: Sequence[Cost]) -> Cost:
    """The median times and the highest peak of memory."""
    return Cost(
        statistics.median(cost.seconds for cost in costs),
        statistics.median(cost.cpu_seconds for cost in costs),
        max(cost.mebibytes for cost in costs),
    )


@dataclass(frozen=True)
class Run:
    command: Sequence[str | Path]
    folder: Path
    expected: str = ""
    status: int = 0
    one_thread: bool = False
    limit: int = 20

    def once(self) -> Cost:
        environment = os.environ | ({"RAYON_NUM_THREADS": "1"} if self.one_thread else {})
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            process = subprocess.Popen(self.command, cwd=self.folder, env=environment, stdout=output, stderr=output)
            timer = threading.Timer(self.limit, os.kill, (process.pid, signal.SIGKILL))
            timer.start()
            try:
                _, wait_status, usage = os.wait4(process.pid, 0)
                seconds = time.perf_counter() - start
            finally:
                timer.cancel()
            process.returncode = os.waitstatus_to_exitcode(wait_status)
            output.seek(0)
            if seconds >= self.limit:
                raise Failure(f"stopped at the limit of {self.limit} s")
            if process.returncode != self.status:
                raise Failure(f"exit code {process.returncode}, wanted {self.status}")
            if self.expected and not any(self.expected.encode() in line for line in output):
                raise Failure(f"did not print {self.expected!r}")
        mebibytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, mebibytes)

    def cost(self, budget: float = 2) -> Cost:
        """Repeats until `budget` seconds are spent."""
        costs = [self.once()]
        while len(costs) < MOST_RUNS and sum(cost.seconds for cost in costs) < budget:
            costs.append(self.once())
        return typical(costs)

    def instructions(self) -> int:
        with tempfile.TemporaryDirectory() as scratch:
            profile = Path(scratch) / "profile"
            callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}"]
            replace(self, command=[*callgrind, *self.command], one_thread=True, limit=300).once()
            return int(re.findall(r"^summary: (\d+)", profile.read_text(), re.MULTILINE)[0])


def in_turn(runs: Sequence[Run], rounds: int) -> list[Cost]:
    """A shared machine's speed drifts, so runs that are compared take turns."""
    turns = [[run.cost(budget=0.2) for run in runs] for _ in range(rounds)]
    return [typical(costs) for costs in zip(*turns, strict=True)]
