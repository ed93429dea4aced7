#!/usr/bin/env python3
"""Writes inputs of unusual shapes. Each should cost about ten times as much at ten times the size."""

import argparse
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import fabric
import hosts
from cabling import Cable, Cabling, dotted
from switches import PLATFORMS
from template import fill

SOURCE_KINDS = ["sh", "py", "go", "c", "js", "yaml", "json", "md"]


def tree(folder: Path, host_count: int = 2) -> None:
    fabric.write(folder, host_count, topology=Cabling.tree)


def device_entries(pattern: str, folder: Path, size: int) -> None:
    tree(folder, size)
    entries = (f'[[device]]\nmatch = "{pattern.format(host + 1)}"\ncomplete = true\n' for host in range(size))
    (folder / "rocelint.toml").write_text("\n".join(entries))


def sites(folder: Path, size: int) -> None:
    for site in range(size):
        tree(folder / f"site{site}")
        (folder / f"site{site}" / "rocelint.toml").write_text('[intent]\nmode = "lossless"\ndscp = 26\npriority = 3\n')


def markings(folder: Path, size: int) -> None:
    def capture(name: str, number: int, cables: Sequence[Cable]) -> str:
        nics = [hosts.Nic(number, cable) for cable in cables]
        for serial, nic in enumerate(nics, number * len(nics)):
            nic.tos, nic.mtu, nic.rdma_mtu = (
                serial % 256,
                4200 + serial % 4999,
                f"{256 << serial % 5} ({serial % 5 + 1})",
            )
        return fill("linux", {"nic": nics}, name=name)

    fabric.write(folder, size, host=hosts.Host(hosts.linux_port, capture))


def lossless_markings(folder: Path, size: int) -> None:
    """Every device keeps every DSCP lossless, so that each of 320 kinds of packet crosses every link."""
    markings(folder, size)
    for config in (folder / "switches").iterdir():
        config.write_text(config.read_text().replace("match dscp 26", "match dscp 0-47,49-63"))
    for capture in (folder / "hosts").iterdir():
        text = re.sub(r"\tprio:[^3] dscp:.*\n", "", capture.read_text())
        capture.write_text(text.replace("31,30,29,28,27,26,25,24", ",".join(f"{dscp:02}" for dscp in range(64))))


def ring(folder: Path, size: int) -> None:
    fabric.write(folder, size, topology=Cabling.ring)


def veths(folder: Path, size: int) -> None:
    tree(folder)
    pairs = [(100 + veth, (0x060000000000 + veth).to_bytes(6, "big").hex(":")) for veth in range(size)]
    with (folder / "hosts" / "gpu1.txt").open("a") as capture:
        capture.write(fill("veths", {"veth": pairs}))


def trunks(folder: Path, leaves: int, vlans: int) -> None:
    """Two spines carry every VLAN to every leaf, and one routes them all. Each host is in a VLAN of its own."""
    eos = PLATFORMS["eos"]
    cabling = Cabling(eos.port, hosts.linux_port)
    for leaf in range(1, leaves + 1):
        cabling.connect(f"leaf{leaf}", f"gpu{leaf}")
        cabling.connect("spine1", f"leaf{leaf}")
        cabling.connect("spine2", f"leaf{leaf}")
    gateways = [(vlan, dotted(2 * vlan)) for vlan in range(1, vlans + 1)]
    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, cables) in enumerate(cabling.devices.items()):
        vlan = int(name.lstrip("abcdefghijklmnopqrstuvwxyz")) + 1
        if name.startswith("gpu"):
            text = hosts.alike(name, number, [replace(cables[0], address=dotted(2 * vlan + 1))])
        else:
            edges = int(name.startswith("leaf"))
            each: dict[str, Sequence[object]] = {"edge": cables[:edges], "trunk": cables[edges:]}
            each["gateway"] = gateways if name == "spine1" else []
            text = fill("trunks", each, name=name, vlan=vlan, vlans=vlans)
        (folder / f"{name}.txt").write_text(text)


def powershell(folder: Path, size: int) -> None:
    tree(folder)
    rows = [(row % 997, row * 7919 % 999_983, row) for row in range(size)]
    (folder / "processes.txt").write_text(fill("processes", {"row": rows}))


def vendored(folder: Path, size: int) -> None:
    tree(folder)
    for file in range(size):
        kind = SOURCE_KINDS[file % len(SOURCE_KINDS)]
        path = folder / "vendor" / f"package{file // 40}" / f"module{file}.{kind}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(fill(f"vendor/{kind}", {"n": range(100 * file, 100 * file + 70)}))


def big_cumulus(form: str, folder: Path, size: int) -> None:
    """Each port also has a prefix list, so that the file nears the limit of bytes within the limit of ports."""
    platform = PLATFORMS[form]
    cabling = Cabling(platform.port, hosts.linux_port)
    for port in range(1, size + 1):
        cabling.connect("leaf1", f"gpu{port}")
    cables = cabling.devices["leaf1"]
    text = replace(platform, form=str).config("leaf1", 0, cables) + fill("prefix-lists", {"cable": cables})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"leaf1.{platform.suffix}").write_text(platform.form(text))
    for number, name in enumerate(["gpu1", "gpu2"]):
        (folder / f"{name}.txt").write_text(hosts.alike(name, number, cabling.devices[name]))


@dataclass(frozen=True)
class Shape:
    write: Callable[[Path, int], None]
    small: int
    unit: str
    verdict: str = "lossless"
    status: int = 0


SHAPES = {
    "devices": Shape(partial(device_entries, "gpu{}"), 400, "hosts, each with a `[[device]]` entry"),
    "device-globs": Shape(partial(device_entries, "g*u{}"), 400, "hosts, each with a `[[device]]` glob"),
    "sites": Shape(sites, 300, "sites, each with a `rocelint.toml`"),
    "markings": Shape(markings, 2, "pods, with a different ToS and MTU on each NIC", "broken", 1),
    "all-lossless": Shape(lossless_markings, 2, "pods, the same with every ToS kept lossless", "broken", 1),
    "ring": Shape(ring, 200, "switches in a ring"),
    "veths": Shape(veths, 2_000, "veths on one host"),
    "trunks": Shape(lambda folder, size: trunks(folder, size, 4_094), 20, "leaves, on trunks with 4,094 VLANs"),
    "vlans": Shape(lambda folder, size: trunks(folder, 32, size), 409, "routed VLANs, on the trunks of 32 leaves"),
    "powershell": Shape(powershell, 24_000, "rows of an unrelated PowerShell table"),
    "vendored": Shape(vendored, 800, "files of vendored code"),
    "cumulus-set": Shape(
        partial(big_cumulus, "cumulus-set"), 5_250, "ports in one file of `nv set` lines", "unverified"
    ),
    "cumulus-yaml": Shape(partial(big_cumulus, "cumulus-yaml"), 6_500, "ports in one `startup.yaml`", "unverified"),
}


def main() -> None:
    table = "\n".join(f"{name:14}{shape.small:>7} {shape.unit}: {shape.verdict}" for name, shape in SHAPES.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"Shapes, with their small sizes and verdicts:\n{table}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=SHAPES, metavar="name")
    parser.add_argument("size", type=int)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    SHAPES[options.name].write(options.folder, options.size)


if __name__ == "__main__":
    main()
