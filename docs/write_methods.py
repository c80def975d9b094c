"""Prints the methods page: python docs/write_methods.py > docs/reference/methods.md"""

import inspect

from bench.api.listing import methods
from bench.cli.listing import HEADINGS
from bench.registry import lookup

INTRODUCTION = """\
# Methods

Generated from the registry by `docs/write_methods.py`; `python -m bench list` shows the same.
A default of `None` adapts to the data. [Specs](../guides/suites.md) says how steps combine."""


def main() -> None:
    print(INTRODUCTION)
    table = methods()
    for role, heading in HEADINGS.items():
        print(f"\n## {heading}\n\n| Method | What it does | Needs |\n|---|---|---|")
        for row in table[table.role == role].to_dict("records"):
            described = inspect.getdoc(lookup(row["kind"], row["name"]).factory) or ""
            text = " ".join(described.replace("``", "`").split()).replace("|", r"\|")
            print(f"| `{row['signature']}` | {text} | {row['needs']} |")


if __name__ == "__main__":
    main()
