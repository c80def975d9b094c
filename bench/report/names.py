"""Short names for runs, protocols, sweeps and files."""

import re
from collections.abc import Sequence

from bench.arrays import digest
from bench.report.shapes import Row
from bench.results.benchmarks import benchmark_names
from bench.results.manifest import Manifest
from bench.results.run import Run

_VALUE = r"""(?:'[^']*'|"[^"]*"|\([^()]*\)|[^,()]+)"""
_SETTING, _SET_VALUE = re.compile(rf"\w+={_VALUE}"), re.compile(f"(?<==)({_VALUE})")
_LONGEST_PART, _HASH_LETTERS = 60, 6


def file_stem(*parts: str) -> str:
    """``("Faces", "ORL", "heat map")`` as ``faces-orl-heat-map``, without repeating a part."""
    return "-".join(dict.fromkeys(filter(None, map(_slug, parts))))


def _slug(text: str) -> str:
    """Long texts often differ only at their ends, so what is cut off leaves a hash."""
    whole = re.sub(r"[\W_]+", "-", text.lower()).strip("-")
    if len(whole) <= _LONGEST_PART:
        return whole
    return f"{whole[: _LONGEST_PART - _HASH_LETTERS].rstrip('-')}-{digest(whole)[:_HASH_LETTERS]}"


def suite_title(manifest: Manifest) -> str:
    """One word names a suite. More only describe it, or count what a run without one held."""
    return "" if " " in manifest.title else manifest.title


def folded(rows: Sequence[Row], part: str) -> str:
    """``pca(dim=8)``, ``pca(dim=16)`` and ``pca(dim=32)`` as ``pca(dim=8…32)``."""
    pieces = zip(*map(_SET_VALUE.split, dict.fromkeys(row[part] for row in rows)), strict=False)
    distinct = (list(dict.fromkeys(alternatives)) for alternatives in pieces)
    return "".join(f"{d[0]}…{d[-1]}" if len(d) > 1 else d[0] for d in distinct)


def folded_pipeline(rows: Sequence[Row]) -> str:
    return f"{folded(rows, 'representation')} × {folded(rows, 'metric')}"


def run_names(runs: Sequence[Run]) -> list[str]:
    data = [run.manifest.data.name for run in runs]
    if len(set(data)) == len(runs):
        return data
    titled = ([suite_title(run.manifest), run.manifest.data.name] for run in runs)
    return [f"Run {n}: {', '.join(filter(None, own))}" for n, own in enumerate(titled, start=1)]


def protocol_names(manifest: Manifest) -> dict[str, str]:
    """By spec: a list's name, its experiment's title, the settings that set it apart, or itself."""
    specs = list(dict.fromkeys(cell.protocol for cell in manifest.cells))
    candidates = (_experiment_titles(manifest, specs), _own_settings(specs), specs)
    names = next(names for names in candidates if all(names) and len(set(names)) == len(specs))
    return dict(zip(specs, names, strict=True)) | benchmark_names(manifest)


def _experiment_titles(manifest: Manifest, specs: list[str]) -> list[str]:
    titles: dict[str, set[str]] = {spec: set() for spec in specs}
    for experiment in manifest.experiments:
        for point in (point for series in experiment.series for point in series.points):
            titles[manifest.cells[point.cell].protocol].add(experiment.title)
    return [own.pop() if len(own) == 1 else "" for own in titles.values()]


def _own_settings(specs: list[str]) -> list[str]:
    if len({spec.partition("(")[0] for spec in specs}) > 1:
        return specs
    settings = [_SETTING.findall(spec) for spec in specs]
    shared = set.intersection(*map(set, settings))
    names = (", ".join(one for one in own if one not in shared) for own in settings)
    return [re.sub(r"task='(\w+)'", r"\1", name) for name in names]
