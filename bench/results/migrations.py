"""Bringing a stored run from an earlier format to the current one."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.results.manifest import Manifest
from bench.tasks.task import Arrays, task_named

# Format 1 stacked these arrays of a verification trial, a row for each of these measures.
_STACKED = ("pair_thresholds", "query_accepted", "person_accepted")
_ROWS = ("eer", "tar_at_0.01", "tar_at_0.001", "tar_at_0.0001")
_BLANK = r": ([\d,]+) pairs? with no score \(([\d,]+) of one"
_SUBSAMPLED = r"\bof the [\d,]+ training"
# A spreadsheet may have saved the scores with fewer digits.
_ROUNDING = 0.0051


def migrate(arrays: dict[str, Array], version: int, manifest: Manifest, cell: int) -> None:
    """Changes the arrays of one of the cell's trials in place."""
    if version < 2:
        for key in arrays.keys() & _STACKED:
            arrays |= zip((f"{key}.{row}" for row in _ROWS), arrays.pop(key), strict=True)
    if version == 2:  # blank scores were counted only in a sentence, so they are spread evenly
        pattern = re.compile(re.escape(manifest.cells[cell].representation) + _BLANK)
        for found in filter(None, map(pattern.match, manifest.data.warnings)):
            blank, genuine = (int(number.replace(",", "")) for number in found.groups())
            shares = np.array([genuine, blank - genuine]) / arrays["pair_totals"]
            arrays["failed.genuine"] = shares[0] * arrays["query_genuine"]
            arrays["failed.impostors"] = shares[1] * arrays["person_impostors"]


def migrated_manifest(manifest: Manifest) -> Manifest:
    if manifest.format_version < 2:
        manifest.comparison = "holm"
        for protocol in manifest.protocols:
            for split in protocol.splits:
                split.searched = split.gallery - ("query each other" in protocol.description)
    if manifest.format_version < 3:  # these facts were kept only as sentences
        for one in (manifest, *manifest.more_datasets):
            data = one.data
            data.leaks = [text for text in data.warnings if text.startswith("LEAK")]
            data.warnings = [text for text in data.warnings if text not in data.leaks]
            for trial in (trial for cell in one.cells for trial in cell.trials):
                trial.subsampled = any(re.search(_SUBSAMPLED, note) for note in trial.notes)
    return manifest


def check_format_1(
    manifest: Manifest, faces: Arrays, outcomes: Callable[[int], Any], table: Path
) -> None:
    """Format 1 has no checksums, so its arrays are held against what its other files say."""
    data, person = manifest.data, faces["person"]
    if (len(person), len(faces["people"])) != (data.faces, data.people):
        raise ValueError("faces.npz holds other faces than run.json describes")
    stored = {}
    with suppress(OSError, ValueError, KeyError):  # the file is the user's to remove or rearrange
        stored = pd.read_csv(table).set_index(["cell", "representation", "metric"]).to_dict("index")
    for n, cell in enumerate(manifest.cells):
        task = task_named(cell.task)
        # Scoring also fails on arrays that are missing or do not fit these faces.
        merits = [task.merit(outcome, person) for outcome in outcomes(n)]
        written = stored.get((n, cell.representation, cell.metric), {}).get(task.main)
        if merits and isinstance(written, float):
            score = task.measures()[task.main].merit(np.mean(merits))
            if abs(score - written) > _ROUNDING:
                raise ValueError(f"cells.npz does not give the score of cell {n} in {table.name}")
