"""Parses every config in a folder with one Python parser: peers.py netutils|ciscoconfparse2 FOLDER."""

import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    peer, folder = sys.argv[1:]
    texts = (path.read_text() for path in sorted(Path(folder).iterdir()))
    if peer == "netutils":
        parser = import_module("netutils.config.parser").NXOSConfigParser
        lines = sum(len(parser(text).config_lines) for text in texts)
    else:
        parser = import_module("ciscoconfparse2").CiscoConfParse
        lines = sum(len(parser(text.splitlines(), syntax="nxos").objs) for text in texts)
    print(lines)


if __name__ == "__main__":
    main()
