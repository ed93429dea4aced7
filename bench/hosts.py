"""Prints what each kind of host shows of its NICs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv6Address
from random import Random

from cabling import Cable, PortName
from template import fill, read

BUSY_COUNTERS = [
    *(f"{way}_{unit}{where}" for where in ("", "_phy") for way in ("rx", "tx") for unit in ("packets", "bytes")),
    *(f"{way}_vport_rdma_unicast_{unit}" for way in ("rx", "tx") for unit in ("packets", "bytes")),
    *(f"{way}_prio{busy}_{unit}" for busy in (0, 3, 6) for way in ("rx", "tx") for unit in ("packets", "bytes")),
    *(f"{way}_prio3_{unit}" for way in ("rx", "tx") for unit in ("pause", "pause_duration")),
    *(f"{way}{ring}_{unit}" for way in ("rx", "tx") for ring in range(16) for unit in ("packets", "bytes")),
]
IDLE_COUNTERS = [
    *(f"{way}_prio{idle}_{unit}" for idle in (1, 2, 4, 5, 7) for way in ("rx", "tx") for unit in ("packets", "bytes")),
    *(f"rx_prio{priority}_{unit}" for priority in range(8) for unit in ("discards", "buf_discard", "cong_discard")),
    *(f"tx_pause_storm_{level}_events" for level in ("warning", "error")),
    *(f"{way}{ring}_{unit}" for way in ("rx", "tx") for ring in range(16) for unit in ("csum_none", "recover")),
]


@cache
def firmware_defaults() -> dict[str, str]:
    """A line of the template is a value, then the parameters that have it. `?` stands for each port."""
    rows = (line.split() for line in read("mlxconfig").splitlines())
    return dict(sorted((name.replace("?", port), value) for value, *names in rows for name in names for port in "12"))


class Nic:
    def __init__(self, host: int, cable: Cable) -> None:
        self.netdev, self.address, self.ifindex = cable.port, cable.address, cable.index + 2
        self.rdma = f"mlx5_{cable.index}"
        self.mac = f"02:00:00:{host >> 8:02x}:{host & 255:02x}:{cable.index:02x}"
        self.dashed_mac = self.mac.replace(":", "-").upper()
        self.tos, self.mtu, self.rdma_mtu = 106, 9000, "4096 (5)"


class VariedNic(Nic):
    def __init__(self, host: int, cable: Cable) -> None:
        super().__init__(host, cable)
        random = Random(self.mac)
        mac = bytes.fromhex(self.mac.replace(":", ""))
        guid = mac[:3] + b"\x03\x00" + mac[3:]
        self.guid, self.serial = guid.hex(":", 2), guid[::-1].hex()
        self.link_local = IPv6Address(b"\xfe\x80" + bytes(9) + b"\xff\xfe" + mac[3:])
        self.gid = (bytes(10) + b"\xff\xff" + IPv4Address(self.address).packed).hex(":", 2)
        self.pci = f"0000:{0x18 + 0x1C * cable.index + host % 3:02x}:00.0"
        self.firmware = random.choice(["28.39.3560", "28.41.1000", "28.43.2026"])
        self.cable_metres = random.randint(2, 30)
        self.lossy_buffer, self.lossless_buffer = 144 * random.randint(139, 160), 144 * random.randint(1820, 3600)
        counters = {name: random.getrandbits(random.randint(16, 48)) for name in BUSY_COUNTERS}
        counters |= dict.fromkeys(IDLE_COUNTERS, 0)
        self.counters = "\n".join(f"     {name}: {count}" for name, count in sorted(counters.items()))
        own = {"NUM_OF_VFS": random.choice([0, 8, 16]), "BOOT_VLAN": random.randint(1, 4094)}
        self.parameters = "\n".join(
            f"        {name:44}{value:<20}" for name, value in (firmware_defaults() | own).items()
        )


@dataclass(frozen=True)
class Host:
    port: PortName
    capture: Callable[[str, int, Sequence[Cable]], str]


def linux_port(index: int) -> str:
    return f"ens{index + 1}np0"


def alike(name: str, number: int, cables: Sequence[Cable]) -> str:
    """Only names and addresses differ from host to host."""
    return fill("linux", {"nic": [Nic(number, cable) for cable in cables]}, name=name)


def varied(name: str, number: int, cables: Sequence[Cable]) -> str:
    """Each NIC has its own counters, GIDs, GUID, buffers and cable length, and a whole firmware dump."""
    nics = [VariedNic(number, cable) for cable in cables]
    return fill("linux-varied", {"nic": nics}, name=name, gids=4 * len(nics))


def windows(name: str, number: int, cables: Sequence[Cable]) -> str:
    return fill("windows", {"nic": [Nic(number, cable) for cable in cables]}, name=name).replace("\n", "\r\n")


HOSTS = {
    "alike": Host(linux_port, alike),
    "varied": Host(linux_port, varied),
    "windows": Host(lambda index: f"RDMA{index + 1}", windows),
}
