"""Auditing labels, and the folder that holds the lists."""

from typing import Any

import numpy as np
import pandas as pd

from bench.advice import audit as auditing
from bench.advice.audit import Audit
from bench.api.advice_folders import about, check, face_by_row, write
from bench.api.choosing import choose, recalled
from bench.api.inputs import AuditInputs
from bench.api.twins import SILENT, Watcher, twin
from bench.data.decisions import Decision, read_decisions
from bench.data.faces import Faces
from bench.errors import Caution, DataCaution, InputError, MethodCaution
from bench.protocols.parts import labelled_rows
from bench.ranking.people import People
from bench.spec import learns

_FILES = ("audit.json", "audit.html", "suspects.csv", "aliases.csv", "duplicates.csv")
_DECISIONS = "decisions.csv"
_NO_PHOTOS = (
    "Embeddings hold no pictures. To see the faces here, give the photos that they were made "
    "from too: `python -m bench audit PHOTOS --embeddings FILE`."
)


@twin(AuditInputs)
def audit(inputs: AuditInputs) -> Audit:
    """Photos that may be mislabelled, people who may have two names, and near-duplicates.

    The data is never changed. Embeddings are compared in place of the photos, which the page shows.
    """
    found = audit_of(inputs)
    Caution.issue(found.cautions)
    return found


def audit_of(inputs: AuditInputs, watcher: Watcher = SILENT) -> Audit:
    inputs, winner = recalled(inputs)
    if inputs.out is not None:
        check(inputs.out, _FILES, inputs.paths())
    choice = choose(inputs, winner, watcher, pairwise=True)
    faces = choice.shown
    rows = labelled_rows(faces)
    if len(rows) > auditing.MAX_FACES:
        raise InputError(
            f"An audit compares every pair of faces, so it takes at most {auditing.MAX_FACES:,}, "
            f"not {len(rows):,}. Audit the data in parts."
        )
    if len(np.unique(faces.person[rows])) < 2:
        raise InputError("An audit needs at least two people.")
    with watcher.working("Comparing faces") as progress:
        pipeline, features = choice.fit(rows, rows)
        space, threads = pipeline.space(features, features), choice.resources.cores
        people = People(space.distance, space.gallery, faces.person[rows], threads)
        found = auditing.audit(faces, people, rows, lambda done: progress(done, 0, len(rows)))
    found.cautions.extend(map(DataCaution, faces.warnings))
    if learns(*choice.specs):
        fitted = "This pipeline learned from these faces, and so may hide their errors."
        found.cautions.append(MethodCaution(f"{fitted} Prefer one that learns nothing."))
    found.notes[:0] = *pipeline.notes, *pipeline.chain.notes_, *pipeline.learned.notes
    found.notes.extend(map(str, found.cautions))
    if inputs.out is not None:
        write(inputs.out, _FILES, _files(found, faces, about(faces, pipeline), inputs))
    return found


def _files(
    found: Audit, faces: Faces, summary: dict[str, Any], inputs: AuditInputs
) -> dict[str, Any]:
    from bench.report.audit_page import audit_page
    from bench.report.review import Saving

    lists = {name: getattr(found, name) for name in ("suspects", "aliases", "duplicates")}
    counts = {name: len(table) for name, table in lists.items()}
    summary |= {"faces": len(faces), **counts, "notes": found.notes}

    # The lists count rows as the data's file does, with any that were left out.
    person = pd.Series(faces.person, index=faces.rows_in_file)
    look = face_by_row(faces, faces.rows_in_file, inputs.thumbnails)
    source, encoding = (inputs.reading.get(name) for name in ("leave_out", "encoding"))
    earlier = [one._asdict() for one in read_decisions(source, encoding).values()] if source else []
    data = inputs.typed({"data", "embeddings", *inputs.reading} - {"leave_out"})
    command = f"python -m bench run {data} --leave-out {_DECISIONS}"
    saving = Saving(_DECISIONS, Decision._fields, command, earlier)
    advice = [_NO_PHOTOS] * (not faces.has_images)
    page = audit_page(found, person, look, summary, advice, saving)
    tables = {f"{name}.csv": table for name, table in lists.items()}
    return {"audit.json": summary, "audit.html": page, **tables}
