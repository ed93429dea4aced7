#!/usr/bin/env python3
"""Measures rocelint's whole-process time and peak memory on generated fabrics, beside Python config parsers."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import fabric

BENCH = Path(__file__).resolve().parent
TARGET = BENCH.parent / "target"
PEERS = ["netutils", "ciscoconfparse2"]
SMALL_PODS, MEDIUM_PODS, LARGE_PODS = 13, 39, 392
SMALL_RUNS = 31

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.mebibytes:.0f} MiB"


def run_once(command: Command, folder: Path, status: int, expected: str) -> Cost:
    """Fails unless the command gives the right answer, since a wrong one is cheap."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output)
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        output.seek(0)
        if process.returncode != status or expected.encode() not in output.read():
            sys.exit(f"{command} in {folder}: exit {process.returncode}, wanted {status} and {expected!r}")
    return Cost(seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))


def measure(command: Command, folder: Path, runs: int, status: int = 0, expected: str = "") -> Cost:
    costs = [run_once(command, folder, status, expected) for _ in range(runs)]
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.mebibytes for cost in costs))


def peer_python() -> Path:
    python = TARGET / "bench-peers" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *PEERS], check=True)
    return python


def stage_one_change(folder: Path) -> None:
    def git(*arguments: str) -> None:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.net", "-c", "gc.auto=0"]
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True)

    # git rereads any file that is as young as its index.
    time.sleep(1.1)
    git("init", "-q")
    git("add", "-A")
    git("commit", "-q", "-m", "fabric")
    changed = folder / "switches" / "p1-leaf1.cfg"
    changed.write_text(changed.read_text().replace("mtu 9216\n  service", "mtu 1500\n  service", 1))
    git("add", "-A")


def report(what: str, cost: Cost | str, comparison: str = "") -> None:
    print(f"| {what} | {cost} | {comparison} |", flush=True)


class Bench:
    def __init__(self, binary: Path, scratch: Path) -> None:
        self.binary, self.scratch = binary, scratch

    def healthy(self, pods: int, runs: int) -> tuple[Path, fabric.Size, Cost]:
        folder = self.scratch / str(pods)
        size = fabric.write(folder, pods)
        os.sync()
        cost = measure([self.binary, "check"], folder, runs, expected="Verdict: lossless")
        what = f"`check`, {pods} pods: {size.switches:,} switches, {size.nics:,} NICs, {size.total_bytes / 1e6:.0f} MB"
        report(what, cost, f"{size.total_bytes / 1e6 / cost.seconds:.0f} MB/s")
        return folder, size, cost

    def small(self) -> float:
        """Gives netutils' rate in bytes per second."""
        python = peer_python()
        folder, size, check = self.healthy(SMALL_PODS, SMALL_RUNS)
        costs = {}
        for peer, runs in zip(PEERS, (7, 1), strict=True):
            cost = costs[peer] = measure([python, BENCH / "peers.py", peer, "switches"], folder, runs)
            what = f"{peer}, only parsing those switches ({size.switch_bytes / 1e6:.1f} MB)"
            report(what, cost, f"`check` is {cost.seconds / check.seconds:.1f}x faster")
        cost = measure([self.binary, "check", "switches"], folder, SMALL_RUNS, expected="Verdict: unverified")
        report(
            "`check`, only those switches",
            cost,
            f"{costs['netutils'].seconds / cost.seconds:.1f}x faster than netutils",
        )

        stage_one_change(folder)
        cost = measure([self.binary, "diff", "--staged"], folder, SMALL_RUNS, 1, "1 new error")
        report("`diff --staged`, one changed file", cost, f"{cost.seconds / check.seconds:.2f}x `check`")

        fabric.write(self.scratch / "faulty", SMALL_PODS, faulty=True)
        cost = measure([self.binary, "check"], self.scratch / "faulty", SMALL_RUNS, 1, f"{size.switches} errors")
        report("`check`, a fault on every switch", cost, f"{cost.seconds / check.seconds:.2f}x the healthy run")
        return size.switch_bytes / costs["netutils"].seconds

    def large(self, netutils_rate: float) -> None:
        _, _, medium = self.healthy(MEDIUM_PODS, 15)
        folder, size, large = self.healthy(LARGE_PODS, 5)
        counting = measure(["find", ".", "-type", "f", "-exec", "wc", "-l", "{}", "+"], folder, 3)
        # A child's peak memory is never below this process's, which is far above that of `wc`.
        ratio = f"`check` takes {large.seconds / counting.seconds:.1f}x as long"
        report(f"`wc -l`, {LARGE_PODS} pods", f"{counting.seconds:.3f} s", ratio)
        print(
            f"\nFrom {MEDIUM_PODS} to {LARGE_PODS} pods, time grows {large.seconds / medium.seconds:.1f}x and memory "
            f"{large.mebibytes / medium.mebibytes:.1f}x. At {LARGE_PODS} pods `check` runs at "
            f"{size.total_bytes / large.seconds / netutils_rate:.0f}x netutils' rate per byte."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the 39-pod and 392-pod fabrics")
    parser.add_argument("--binary", type=Path, help="measure this binary, and build none")
    options = parser.parse_args()
    if not options.binary:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=BENCH.parent, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((options.binary or TARGET / "release" / "rocelint").resolve(), Path(scratch))
        print("| Run | Time, peak memory | Comparison |\n|---|---|---|")
        netutils_rate = bench.small()
        if not options.quick:
            bench.large(netutils_rate)


if __name__ == "__main__":
    main()
