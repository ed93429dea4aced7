"""Says which port is cabled to which. Every cable has its own /31, and a device with `gpu` in its name is a host."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

LEAVES = SPINES = RAILS = 8
HOSTS = UPLINKS = 32
MOST_CORES = SPINES * UPLINKS
CORE_PORTS = 128

PortName = Callable[[int], str]


@dataclass(frozen=True)
class Cable:
    """One end's view of a cable."""

    index: int
    port: str
    address: str
    far_name: str
    far_port: str
    far_address: str

    @property
    def lanes(self) -> str:
        return ",".join(str(8 * self.index + lane) for lane in range(8))


def dotted(number: int) -> str:
    return f"10.{number >> 16 & 255}.{number >> 8 & 255}.{number & 255}"


def is_host(name: str) -> bool:
    return "gpu" in name


class Cabling:
    def __init__(self, switch_port: PortName, host_port: PortName) -> None:
        self.switch_port, self.host_port = switch_port, host_port
        self.devices: dict[str, list[Cable]] = defaultdict(list)
        self.count = 0

    def connect(self, upper: str, lower: str) -> None:
        below, above = self.devices[lower], self.devices[upper]
        upper_end = self.switch_port(len(above)), dotted(2 * self.count)
        lower_end = (self.host_port if is_host(lower) else self.switch_port)(len(below)), dotted(2 * self.count + 1)
        below.append(Cable(len(below), *lower_end, upper, *upper_end))
        above.append(Cable(len(above), *upper_end, lower, *lower_end))
        self.count += 1

    def rails(self, pods: int) -> None:
        """A rail-optimised three-tier fabric.

        A pod is 8 leaves, 8 spines and 32 hosts of 8 NICs. Each host's NIC k is on leaf k. Every leaf and spine has 32
        ports down and 32 up, and core switches join the pods.
        """
        cores = core_count(pods)
        for pod in range(1, pods + 1):
            for host in range(1, HOSTS + 1):
                for rail in range(1, RAILS + 1):
                    self.connect(f"p{pod}-leaf{rail}", f"p{pod}-gpu{host}")
            for leaf in range(1, LEAVES + 1):
                for uplink in range(UPLINKS):
                    self.connect(f"p{pod}-spine{uplink % SPINES + 1}", f"p{pod}-leaf{leaf}")
            for uplink in range(MOST_CORES):
                self.connect(f"core{uplink % cores + 1}", f"p{pod}-spine{uplink // UPLINKS + 1}")

    def tree(self, hosts: int) -> None:
        """Hosts of one NIC, 32 to a leaf, under one spine if there are several leaves."""
        for host in range(hosts):
            leaf = f"leaf{host // HOSTS + 1}"
            self.connect(leaf, f"gpu{host + 1}")
            if hosts > HOSTS and host % HOSTS == 0:
                self.connect("spine1", leaf)

    def ring(self, switches: int) -> None:
        """Each switch has one host."""
        for switch in range(1, switches + 1):
            self.connect(f"leaf{switch}", f"gpu{switch}")
            self.connect(f"leaf{switch}", f"leaf{switch % switches + 1}")


def core_count(pods: int) -> int:
    """The fewest cores, doubling up to one for each spine uplink, that keep to 128 ports where that is possible."""
    cores = SPINES
    while cores < MOST_CORES and pods * MOST_CORES > cores * CORE_PORTS:
        cores *= 2
    return cores
