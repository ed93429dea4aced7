#!/usr/bin/env python3
"""Writes a rail-optimised fabric into the folders `switches` and `hosts`."""

import argparse
from collections.abc import Callable
from pathlib import Path

from cabling import Cabling, is_host
from hosts import HOSTS, Host
from switches import BRIDGED_NXOS, PLATFORMS, Platform


def write(
    folder: Path,
    size: int,
    faulty: bool = False,
    platform: Platform = PLATFORMS["nxos"],
    host: Host = HOSTS["alike"],
    topology: Callable[[Cabling, int], None] = Cabling.rails,
) -> None:
    """With `faulty`, every NX-OS switch has PFC off on its first port."""
    cabling = Cabling(platform.port, host.port)
    topology(cabling, size)
    for kind in ("switches", "hosts"):
        (folder / kind).mkdir(parents=True)
    for number, (name, cables) in enumerate(cabling.devices.items()):
        if is_host(name):
            (folder / "hosts" / f"{name}.txt").write_text(host.capture(name, number, cables))
            continue
        config = platform.config(name, number, cables)
        if faulty:
            config = config.replace("priority-flow-control mode on", "priority-flow-control mode off", 1)
        (folder / "switches" / f"{name}.{platform.suffix}").write_text(config)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pods", type=int, help="a pod is 16 switches and 32 hosts of 8 NICs")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--platform", choices=PLATFORMS, default="nxos")
    parser.add_argument("--hosts", choices=HOSTS, default="alike", help="`windows` gets NX-OS switches with trunks")
    parser.add_argument("--faulty", action="store_true", help="turn PFC off on one port of each switch (NX-OS only)")
    options = parser.parse_args()
    if options.platform != "nxos" and (options.faulty or options.hosts == "windows"):
        parser.error("--faulty and --hosts windows need NX-OS")
    platform = BRIDGED_NXOS if options.hosts == "windows" else PLATFORMS[options.platform]
    write(options.folder, options.pods, options.faulty, platform, HOSTS[options.hosts])


if __name__ == "__main__":
    main()
