#!/usr/bin/env python3
"""Measures rocelint's whole-process time and peak memory on generated inputs, beside Python config parsers."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from hosts import HOSTS
from measure import Failure, Run, in_turn
from shapes import SHAPES
from switches import PLATFORMS

BENCH = Path(__file__).resolve().parent
TARGET = BENCH.parent / "target"
# With how many times each is run.
PEERS = {"netutils": 15, "ciscoconfparse2": 1}
SMALL_PODS, MEDIUM_PODS, LARGE_PODS = 13, 39, 392
SECTIONS = ["peers", "instructions", "changes", "hosts", "platforms", "shapes", "large"]


def files(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file())


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in files(folder)) / 1e6


def describe(folder: Path) -> str:
    switches, hosts = (len(os.listdir(folder / kind)) for kind in ("switches", "hosts"))
    return f"{switches:,} switches, {8 * hosts:,} NICs, {megabytes(folder):.0f} MB"


def peer_python() -> Path:
    python = TARGET / "bench-peers" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *PEERS], check=True)
    return python


def git(folder: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.net", "-c", "gc.auto=0"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True)


def report(what: str, cost: object, comparison: str = "") -> None:
    print(f"| {what} | {cost} | {comparison} |", flush=True)


class Bench:
    def __init__(self, binary: Path, scratch: Path, quick: bool) -> None:
        self.binary, self.scratch, self.quick = binary, scratch, quick
        self.failed = False

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """Reports a failure as a row and goes on. Inputs last only as long as the attempt, to spare the disk."""
        before = set(self.scratch.iterdir())
        try:
            yield
        except Failure as failure:
            report(what, "**failed**", str(failure))
            self.failed = True
        for folder in set(self.scratch.iterdir()) - before:
            shutil.rmtree(folder)

    def generate(self, script: str, *arguments: object) -> Path:
        """Uses another process, because a child's peak memory is never below its parent's."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        subprocess.run([sys.executable, BENCH / script, *map(str, arguments), folder], check=True)
        os.sync()
        return folder

    def fabric(self, *options: str, pods: int = SMALL_PODS) -> Path:
        return self.generate("fabric.py", *options, pods)

    def check(self, folder: Path, verdict: str = "lossless", status: int = 0) -> Run:
        return Run([self.binary, "check"], folder, f"Verdict: {verdict}", status)

    def against_nxos(self, folder: Path, nxos: Path) -> str:
        """CPU time per byte on one thread, for switches without their hosts or hosts without their switches."""
        own, usual = in_turn([replace(self.check(part, "unverified"), one_thread=True) for part in (folder, nxos)], 5)
        return f"{own.cpu_seconds / megabytes(folder) / (usual.cpu_seconds / megabytes(nxos)):.1f}x NX-OS per byte"

    def peers(self) -> None:
        python, folder = peer_python(), self.fabric()
        check = self.check(folder / "switches", "unverified")
        for peer, rounds in PEERS.items():
            own, cost = in_turn([check, Run([python, BENCH / "peers.py", peer, "switches"], folder, limit=120)], rounds)
            report(f"`check`, the switches of {SMALL_PODS} pods ({megabytes(folder / 'switches'):.1f} MB)", own)
            report(f"{peer}, only parsing them", cost, f"`check` is {cost.seconds / own.seconds:.1f}x faster")

    def instructions(self) -> None:
        what = f"`check`, {SMALL_PODS} pods, by callgrind on one thread"
        if shutil.which("valgrind"):
            report(what, f"{self.check(self.fabric()).instructions() / 1e6:,.0f} million instructions")
        else:
            report(what, "skipped", "valgrind is not installed")

    def changes(self) -> None:
        folder, faulty = self.fabric(), self.fabric("--faulty")
        check = self.check(folder).cost()
        report(f"`check`, {describe(folder)}", check)

        def compare(what: str, run: Run) -> None:
            with self.attempt(what):
                cost = run.cost()
                report(what, cost, f"{cost.seconds / check.seconds:.2f}x `check`")

        errors = f"{len(os.listdir(faulty / 'switches'))} errors"
        compare("`check`, a fault on every switch", Run([self.binary, "check"], faulty, errors, 1))
        compare("`fix`, a fault on every switch", Run([self.binary, "fix"], faulty, "priority-flow-control mode on"))

        # git rereads any file that is as young as its index.
        time.sleep(1.1)
        git(folder, "init", "-q")
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "-m", "fabric")
        diff: list[str | Path] = [self.binary, "diff", "--staged"]
        (folder / "README.md").write_text("# The fabric\n")
        git(folder, "add", "-A")
        compare("`diff --staged`, only a README", Run(diff, folder))
        changed = folder / "switches" / "p1-leaf1.cfg"
        changed.write_text(changed.read_text().replace("mtu 9216\n  service", "mtu 1500\n  service", 1))
        git(folder, "add", "-A")
        compare("`diff --staged`, one changed switch", Run(diff, folder, "1 new error", 1))

    def hosts(self) -> None:
        nxos = self.fabric() / "switches"
        for hosts in HOSTS:
            with self.attempt(f"{hosts} hosts"):
                folder = self.fabric("--hosts", hosts)
                ratio = f"hosts alone cost {self.against_nxos(folder / 'hosts', nxos)}"
                report(f"`check`, {hosts} hosts: {describe(folder)}", self.check(folder).cost(), ratio)

    def platforms(self) -> None:
        nxos = self.fabric() / "switches"
        for platform in PLATFORMS:
            with self.attempt(platform):
                folder = self.fabric("--platform", platform)
                ratio = f"switches alone cost {self.against_nxos(folder / 'switches', nxos)}"
                report(f"`check`, {platform}: {describe(folder)}", self.check(folder).cost(budget=0.5), ratio)

    def shapes(self) -> None:
        for name, shape in SHAPES.items():
            sizes = [shape.small] if self.quick else [shape.small, 10 * shape.small]
            with self.attempt(name):
                folders = [self.generate("shapes.py", name, size) for size in sizes]
                costs = in_turn([self.check(folder, shape.verdict, shape.status) for folder in folders], rounds=3)
                times, memory = costs[-1].seconds / costs[0].seconds, costs[-1].mebibytes / costs[0].mebibytes
                growth = "" if self.quick else f"{times:.1f}x the time and {memory:.1f}x the memory of a tenth of it"
                report(f"{name}: {sizes[-1]:,} {shape.unit} ({megabytes(folders[-1]):.1f} MB)", costs[-1], growth)

    def large(self) -> None:
        tenth, folder = self.fabric(pods=MEDIUM_PODS), self.fabric(pods=LARGE_PODS)
        medium, large = in_turn([self.check(tenth), self.check(folder)], rounds=5)
        report(f"`check`, {describe(tenth)}", medium)
        growth = f"{large.seconds / medium.seconds:.1f}x the time, {large.mebibytes / medium.mebibytes:.1f}x the memory"
        report(f"`check`, {describe(folder)}", large, growth)
        counting = Run(["find", ".", "-type", "f", "-exec", "wc", "-l", "{}", "+"], folder).cost().seconds
        report("`wc -l`, the same files", f"{counting:.3f} s", f"`check` takes {large.seconds / counting:.1f}x as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="section", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="leave out `large`, and the shapes at ten times the size")
    parser.add_argument("--binary", type=Path, help="measure this binary, and build none")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)!r}: choose from {', '.join(SECTIONS)}")
    if not options.binary:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=BENCH.parent, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((options.binary or TARGET / "release" / "rocelint").resolve(), Path(scratch), options.quick)
        for section in options.sections or [name for name in SECTIONS if not (options.quick and name == "large")]:
            print(f"\n## {section}\n\n| Run | Cost | Comparison |\n|---|---|---|", flush=True)
            with bench.attempt(section):
                getattr(bench, section)()
    sys.exit(bench.failed)


if __name__ == "__main__":
    main()
