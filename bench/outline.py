"""Prints an indented outline in each form that a tree-shaped config takes. A leaf is `key value`, or only a key."""

import json
from collections.abc import Iterator

Tree = dict[str, "Tree"]


def parse(outline: str) -> Tree:
    """Each level is indented by two spaces."""
    path: list[Tree] = [{}]
    for line in outline.splitlines():
        key = line.lstrip()
        del path[(len(line) - len(key)) // 2 + 1 :]
        path.append(path[-1].setdefault(key, {}))
    return path[0]


def commands(tree: Tree, prefix: str) -> Iterator[str]:
    for key, below in tree.items():
        if below:
            yield from commands(below, f"{prefix} {key}")
        else:
            yield f"{prefix} {key}\n"


def braces(tree: Tree, indent: str = "") -> Iterator[str]:
    for key, below in tree.items():
        if below:
            yield f"{indent}{key} {{\n"
            yield from braces(below, indent + "    ")
            yield f"{indent}}}\n"
        else:
            yield f"{indent}{key};\n"


def yaml(tree: Tree, indent: str) -> Iterator[str]:
    for line, below in tree.items():
        if below:
            yield f"{indent}{line}:\n"
            yield from yaml(below, indent + "  ")
        else:
            key, _, value = line.partition(" ")
            yield f"{indent}{key}: {value or '{}'}\n"


def as_json(tree: Tree) -> dict[str, object]:
    """A value is a string, unless it is written as a JSON list."""
    fields: dict[str, object] = {}
    for line, below in tree.items():
        key, _, value = line.partition(" ")
        fields[key] = json.loads(value) if value.startswith("[") else value or as_json(below)
    return fields
