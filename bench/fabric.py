"""Writes a rail-optimised three-tier fabric.

A pod is 8 leaves, 8 spines and 32 hosts of 8 NICs. Each host's NIC k is on leaf k. Every leaf and spine has 32 ports
down and 32 up, and core switches join the pods. Every cable has its own /31.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

LEAVES = SPINES = RAILS = 8
HOSTS = UPLINKS = 32
MOST_CORES = SPINES * UPLINKS
CORE_PORTS = 128
TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Cable:
    """One end's view of a cable."""

    address: str
    far_address: str
    far_name: str
    far_port: str


@dataclass(frozen=True)
class Size:
    switches: int
    nics: int
    switch_bytes: int
    total_bytes: int


def dotted(number: int) -> str:
    return f"10.{number >> 16 & 255}.{number >> 8 & 255}.{number & 255}"


def switch_port(index: int) -> str:
    return f"Ethernet1/{index + 1}"


def host_port(index: int) -> str:
    return f"ens{index + 1}np0"


def core_count(pods: int) -> int:
    """The fewest cores, doubling up to one for each spine uplink, that keep to 128 ports where that is possible."""
    cores = SPINES
    while cores < MOST_CORES and pods * MOST_CORES > cores * CORE_PORTS:
        cores *= 2
    return cores


def cable_plan(pods: int) -> dict[str, list[Cable]]:
    plan: dict[str, list[Cable]] = defaultdict(list)
    count = 0

    def connect(upper: str, lower: str) -> None:
        nonlocal count
        near, far = dotted(2 * count), dotted(2 * count + 1)
        count += 1
        lower_port = (host_port if "gpu" in lower else switch_port)(len(plan[lower]))
        plan[lower].append(Cable(far, near, upper, switch_port(len(plan[upper]))))
        plan[upper].append(Cable(near, far, lower, lower_port))

    cores = core_count(pods)
    for pod in range(1, pods + 1):
        for host in range(1, HOSTS + 1):
            for rail in range(1, RAILS + 1):
                connect(f"p{pod}-leaf{rail}", f"p{pod}-gpu{host}")
        for leaf in range(1, LEAVES + 1):
            for uplink in range(UPLINKS):
                connect(f"p{pod}-spine{uplink % SPINES + 1}", f"p{pod}-leaf{leaf}")
        for uplink in range(MOST_CORES):
            connect(f"core{uplink % cores + 1}", f"p{pod}-spine{uplink // UPLINKS + 1}")
    return plan


class Writer:
    def __init__(self, faulty: bool) -> None:
        self.templates = {path.stem: path.read_text() for path in TEMPLATES.iterdir()}
        self.faulty = faulty

    def switch(self, name: str, number: int, cables: list[Cable]) -> str:
        ports = "".join(
            self.templates["port"].format(port=switch_port(index), **vars(cable)) for index, cable in enumerate(cables)
        )
        if self.faulty:
            ports = ports.replace("priority-flow-control mode on", "priority-flow-control mode off", 1)
        neighbours = "".join(self.templates["neighbour"].format(**vars(cable)) for cable in cables)
        rules = "".join(f"  {10 * rule} permit tcp 192.0.2.{rule}/32 any eq 22\n" for rule in range(1, 61))
        return self.templates["switch"].format(
            name=name,
            number=number,
            loopback=dotted(0xFF0000 + number),
            ports=ports,
            neighbours=neighbours,
            rules=rules,
        )

    def host(self, name: str, number: int, cables: list[Cable]) -> str:
        return "".join(
            self.templates["nic"].format(
                name=name,
                index=index + 2,
                netdev=host_port(index),
                rdma=f"mlx5_{index}",
                address=cable.address,
                mac=f"02:00:00:{number >> 8:02x}:{number & 255:02x}:{index:02x}",
            )
            for index, cable in enumerate(cables)
        )


def write(folder: Path, pods: int, faulty: bool = False) -> Size:
    """With `faulty`, every switch has PFC off on its first port."""
    writer = Writer(faulty)
    sizes: dict[str, list[int]] = {"switches": [], "hosts": []}
    for kind in sizes:
        (folder / kind).mkdir(parents=True)
    for number, (name, cables) in enumerate(cable_plan(pods).items()):
        if "gpu" in name:
            sizes["hosts"].append((folder / "hosts" / f"{name}.txt").write_text(writer.host(name, number, cables)))
        else:
            text = writer.switch(name, number, cables)
            sizes["switches"].append((folder / "switches" / f"{name}.cfg").write_text(text))
    switch_bytes = sum(sizes["switches"])
    return Size(len(sizes["switches"]), len(sizes["hosts"]) * RAILS, switch_bytes, switch_bytes + sum(sizes["hosts"]))
