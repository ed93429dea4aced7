"""Prints one switch on each platform: RoCE, an access list, and a description, address and BGP neighbour to a port."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import outline
from cabling import Cable, PortName, dotted
from template import fill

RULES = range(1, 61)


@dataclass(frozen=True)
class Platform:
    template: str
    suffix: str
    port: PortName
    form: Callable[[str], str] = str

    def config(self, name: str, number: int, cables: Sequence[Cable]) -> str:
        each = {"cable": cables, "rule": RULES}
        loopback, asn = dotted(0xFF0000 + number), 4_200_000_000 + number
        return self.form(fill(self.template, each, name=name, number=number, loopback=loopback, asn=asn))


def bridged(text: str) -> str:
    """Windows marks RDMA only in the VLAN tag, so its NX-OS switches have trunks and classify by CoS."""
    trunk = "  switchport\n  switchport mode trunk\n  switchport trunk allowed vlan 40\n"
    text = re.sub(r"  ip address \S+/31\n", trunk, text).replace("\nvlan 1\n", "\nvlan 1,40\n")
    return text.replace("match dscp 26", "match cos 3").replace("match dscp 48", "match cos 6").split("router bgp")[0]


def nv_set(text: str) -> str:
    return "".join(outline.commands(outline.parse(text), "nv set"))


def startup_yaml(text: str) -> str:
    header = "- header:\n    model: SN5600\n    nvue-api-version: nvue_v1\n    version: Cumulus Linux 5.12.0\n"
    return header + "- set:\n" + "".join(outline.yaml(outline.parse(text), "    "))


def config_db(text: str) -> str:
    return json.dumps(outline.as_json(outline.parse(text)), indent=4, sort_keys=True) + "\n"


def junos_set(text: str) -> str:
    return "".join(outline.commands(outline.parse(text), "set"))


def junos_braces(text: str) -> str:
    return "## Last commit: 2026-01-15 11:04:27 UTC by admin\n" + "".join(outline.braces(outline.parse(text)))


PLATFORMS = {
    "nxos": Platform("nxos", "cfg", lambda index: f"Ethernet1/{index + 1}"),
    "eos": Platform("eos", "cfg", lambda index: f"Ethernet{index + 1}/1"),
    "os10": Platform("os10", "cfg", lambda index: f"ethernet1/1/{index + 1}"),
    "cumulus-set": Platform("cumulus", "txt", lambda index: f"swp{index + 1}", nv_set),
    "cumulus-yaml": Platform("cumulus", "yaml", lambda index: f"swp{index + 1}", startup_yaml),
    "sonic": Platform("sonic", "json", lambda index: f"Ethernet{8 * index}", config_db),
    "junos-set": Platform("junos", "txt", lambda index: f"et-0/0/{index}", junos_set),
    "junos-braces": Platform("junos", "conf", lambda index: f"et-0/0/{index}", junos_braces),
}
BRIDGED_NXOS = replace(PLATFORMS["nxos"], form=bridged)
