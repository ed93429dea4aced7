"""Fills the files in templates/, which are `str.format` text. Lines between `%each NAME` and `%end` repeat."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path


@cache
def read(template: str) -> str:
    return (Path(__file__).parent / "templates" / f"{template}.txt").read_text()


def fill(template: str, each: Mapping[str, Iterable[object]], **values: object) -> str:
    head, *rest = re.split(r"^%each (\w+)\n(.*?)^%end\n", read(template), flags=re.MULTILINE | re.DOTALL)
    parts = [head.format(**values)]
    for variable, body, tail in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        parts += (body.format(**values, **{variable: item}) for item in each[variable])
        parts.append(tail.format(**values))
    return "".join(parts)
