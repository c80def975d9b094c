"""What a run stores about its data, its splits and the machine."""

import platform
import re
import subprocess
from contextlib import suppress
from itertools import chain, compress
from pathlib import Path

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.faces import Faces, duplicate_groups
from bench.data.images.photos import thumbnails
from bench.protocols.describe import unused_columns
from bench.protocols.pair_folds import PairSplit
from bench.protocols.split import Split
from bench.protocols.templates import pooling_remark
from bench.results.manifest import DataRecord, ProtocolRecord, SplitRecord
from bench.running.code_hashes import LIBRARIES, installed_version
from bench.running.execution import Resources
from bench.tasks.task import task_of
from bench.threads import cpu_count

THUMBNAIL_SIDE = 64
MAX_THUMBNAILS = 20_000
_NAMED_DUPLICATES = 5

Splits = dict[str, list[Split]]


def data_record(faces: Faces, splits: Splits) -> DataRecord:
    leaks, copies = _duplicate_warnings(faces, splits)
    return DataRecord(
        name=faces.name,
        fingerprint=faces.fingerprint,
        faces=len(faces),
        people=len(faces.people),
        shape=faces.samples.shape[1:],
        card=faces.card,
        credit=faces.credit,
        reading=list(faces.reading),
        embeddings=list(faces.embeddings),
        failures=len({(failure.name, failure.person) for failure in faces.failures}),
        skipped_files=len(faces.skipped),
        leaks=leaks,
        warnings=[*copies, *faces.warnings, *unused_columns(faces, splits)],
    )


def _duplicate_warnings(faces: Faces, splits: Splits) -> tuple[list[str], list[str]]:
    """At most a sentence each on the copies that leak into training, and on the others."""
    groups = duplicate_groups(faces)
    if not groups:
        return [], []
    rows, starts = np.concatenate(groups), np.cumsum([0, *map(len, groups[:-1])])

    def among(side: Array) -> Array:
        return np.logical_or.reduceat(np.isin(rows, side), starts)

    leaks = np.any([among(s.train) & among(s.query) for s in chain(*splits.values())], axis=0)
    leak = "LEAK: identical faces are in both training and test, which inflates scores"
    copy = "Some faces are identical, and a copy is a free match"
    leaking, others = [*compress(groups, leaks)], [*compress(groups, ~leaks)]
    return _naming(leak, faces, leaking), _naming(copy, faces, others)


def _naming(text: str, faces: Faces, groups: list[Array]) -> list[str]:
    def names(rows: Array) -> str:
        more = f" = {len(rows) - _NAMED_DUPLICATES} more" * (len(rows) > _NAMED_DUPLICATES)
        return " = ".join(map(faces.name_of, rows[:_NAMED_DUPLICATES])) + more

    more = f"; and {len(groups) - _NAMED_DUPLICATES} more sets" * (len(groups) > _NAMED_DUPLICATES)
    shown = "; ".join(map(names, groups[:_NAMED_DUPLICATES]))
    return [f"{text}: {shown}{more}."] if groups else []


def protocol_record(faces: Faces, spec: str, splits: list[Split]) -> ProtocolRecord:
    description = f"{task_of(splits[0]).describe(faces, splits)} {pooling_remark(faces, splits[0])}"
    sizes = [
        SplitRecord(
            fingerprint=split.fingerprint,
            train=len(split.train),
            train_people=len(np.unique(faces.person[split.train])),
            queries=len(split.query),
            query_people=len(np.unique(faces.person[split.query])),
            gallery=len(split.gallery),
            searched=len(split.gallery) - int(np.isin(split.query[:1], split.gallery).sum()),
        )
        for split in splits
    ]
    return ProtocolRecord(spec=spec, description=description.rstrip(), splits=sizes)


def face_arrays(faces: Faces, splits: Splits, with_thumbnails: bool) -> dict[str, Array]:
    arrays = {"people": faces.people, "person": faces.person}
    if faces.names is not None:
        arrays["names"] = np.asarray(faces.names, dtype=str)
    if "group" in faces.columns:
        arrays["group"] = np.asarray(faces.columns["group"], dtype=str)
    if any(failure.model for failure in faces.failures):
        arrays |= _failure_arrays(faces)
    if faces.failures and faces.names is not None:
        lists = ((n, s) for n, (s, *_) in enumerate(splits.values()) if isinstance(s, PairSplit))
        arrays |= {f"lost_pairs.{n}": split.lost for n, split in lists if not split.templates}
    if with_thumbnails and faces.has_images:
        every = [*chain(*splits.values())]
        asked = np.unique(np.concatenate([split.query for split in every]))
        others = np.setdiff1d(np.concatenate([split.gallery for split in every]), asked)
        rows = np.sort(np.concatenate([asked, others])[:MAX_THUMBNAILS])  # the queries come first
        arrays |= {"thumbnail_rows": rows, "thumbnails": thumbnails(faces, rows, THUMBNAIL_SIDE)}
    return arrays


def _failure_arrays(faces: Faces) -> dict[str, Array]:
    """For each failure, its model, and numbers for its photo and its person."""
    names, labels, _, models = map(np.array, zip(*faces.failures, strict=True))
    # People with no face at all are numbered after the others; an unnamed one is their photo.
    people = np.append(faces.people, np.where(labels == "", names, labels))
    photos = pd.factorize(names)[0], pd.factorize(people)[0][len(faces.people) :]
    return {"failed_model": models, "failed_photos": np.column_stack(photos)}


def versions() -> dict[str, str]:
    found = {name: installed_version(name) for name in ("facebench", *LIBRARIES, "pandas")}
    return {"python": platform.python_version(), **{k: v for k, v in found.items() if v}}


def _processor() -> str:
    """Its model's name, which ``platform`` gives on Windows only."""
    with suppress(OSError, subprocess.SubprocessError):
        if platform.system() == "Darwin":
            command = ["sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(command, text=True).strip()
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.processor() or platform.machine()


def hardware(resources: Resources) -> dict[str, str]:
    place = "a Dask cluster" if resources.scheduler else f"{resources.cores} of those cores"
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": _processor(),
        "cores": str(cpu_count()),
        "computed on": place,
    }
