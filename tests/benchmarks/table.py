"""The tables of docs/performance.md, from a run that pytest-benchmark saved.

python -m tests.benchmarks.table [FILE] [--write]
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.processes import ROOT

_START, _END = "<!-- python -m tests.benchmarks.table --write -->\n", "\n<!-- end of the tables -->"


def saved_runs():
    return sorted(ROOT.glob(".benchmarks/*/*.json"), key=lambda file: file.stat().st_mtime)


def is_met(target):
    value, least, most = (target.get(key) for key in ("value", "at_least", "at_most"))
    return (least is None or value >= least) and (most is None or value <= most)


def figure(value, digits=3):
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def in_words(target):
    signs = {"≥": target.get("at_least"), "≤": target.get("at_most")}
    bounds = ", ".join(f"{sign} {bound:,g}" for sign, bound in signs.items() if bound is not None)
    digits = 3
    while is_met(target | {"value": float(f"{target['value']:.{digits}g}")}) != is_met(target):
        digits += 1  # rounding must not hide a miss
    words = f"{figure(target['value'], digits)}{target['unit']} ({bounds})"
    return words if is_met(target) else f"**{words}**"


def markdown(file):
    run, tables = json.loads(Path(file).read_text("utf-8")), defaultdict(list)
    for benchmark in run["benchmarks"]:
        info = benchmark["extra_info"]
        seconds = figure(info.get("seconds", benchmark["stats"]["min"]), 2)
        cells = info["work"], f"{seconds} s", "; ".join(map(in_words, info["targets"]))
        tables[benchmark["group"]].append(" | ".join(cell.replace("|", r"\|") for cell in cells))
    machine, whole = run["machine_info"], run["whole"]
    parts = [
        f"Measured in one run, on {whole['threads']} cores of an {machine['cpu']['brand_raw']}"
        f"{' with AVX-512' * ('avx512f' in machine['cpu'].get('flags', ()))}, under Python "
        f"{machine['python_version']}.\nIt took {' and '.join(map(in_words, whole['targets']))}."
    ]
    for group, rows in sorted(tables.items()):
        head = [f"| {group} | Time | Measured (target) |", "|---|---|---|"]
        parts.append("\n".join([*head, *(f"| {row} |" for row in rows)]))
    if whole["unmeasured"]:
        parts += ["Not measured:", "\n".join(f"- {line}" for line in whole["unmeasured"])]
    return "\n\n".join(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("file", nargs="?", help="a saved run; by default the latest")
    parser.add_argument("--write", action="store_true", help="put the tables in the page")
    asked, page = parser.parse_args(), ROOT / "docs" / "performance.md"
    tables = markdown(asked.file or (saved_runs() or parser.error("no run has been saved"))[-1])
    if asked.write:
        before, rest = page.read_text("utf-8").split(_START)
        page.write_text(before + _START + tables + rest[rest.index(_END) :], "utf-8")
    print(tables)
