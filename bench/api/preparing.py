"""Finding, aligning and cropping the faces in ordinary photos."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bench.api.inputs import PrepareInputs, read_options
from bench.api.twins import SILENT, Watcher, twin
from bench.arrays import digest
from bench.data.faces import Draft
from bench.data.formats import path_meant
from bench.data.load import list_photos
from bench.detection import collection
from bench.detection.collection import CONTACT_SHEET, MANIFEST, content_of, crop_all
from bench.detection.contact_sheet import contact_sheet
from bench.detection.cropping import ALL, Cropper, built
from bench.detection.detections import MARGIN, RULES
from bench.detection.output import Output
from bench.errors import Caution, DataCaution, InputError
from bench.messages import counted, guesses_in, listed, quoted
from bench.plugins import load_plugins
from bench.publishing import locked
from bench.results.table import csv_text
from bench.running.code_hashes import CodeHashes
from bench.running.execution import Resources
from bench.running.python_objects import as_specs
from bench.spec import Spec, parse


@twin(PrepareInputs)
def prepare(inputs: PrepareInputs) -> pd.DataFrame:
    """Crop one face of each photo, or all, into ``out``, and return the manifest written there.

    Photos that an earlier call has done with the same settings are not done again.
    """
    manifest, _, cautions = crop_photos(inputs)
    Caution.issue(cautions)
    return manifest


def crop_photos(
    inputs: PrepareInputs, watcher: Watcher = SILENT
) -> tuple[pd.DataFrame, list[str], list[DataCaution]]:
    """The manifest, notes on what was done, and cautions."""
    options, cores = read_options(inputs.reading), Resources(inputs.jobs).cores
    (cropper, notes), out = _cropper(inputs), inputs.out
    if (source := path_meant(inputs.photos)) is None:
        raise InputError(f"{quoted(inputs.photos)} does not exist. Pass a folder of photos.")
    with list_photos(source, options, "here, if any") as (photos, files):
        names = collection.crop_names(photos.paths)
        collection.refuse_overlap(source, out, names, files, inputs.paths())
        with locked(out, wait=False) as scratch, watcher.working("Finding faces") as progress:
            output = Output(out, scratch)
            facts, reused = crop_all(files, names, cropper, output, cores, progress)
            manifest = collection.manifest_of(photos, facts)

            def shown(row: dict[str, Any]) -> bytes:
                crop = row["path"]
                return (out / crop).read_bytes() if crop else content_of(row["source"], files)

            output.write(CONTACT_SHEET, contact_sheet(manifest, shown))
            output.write(MANIFEST, csv_text(manifest).encode())
            removed = output.keep_only({MANIFEST, CONTACT_SHEET, *names.values(), *manifest.path})
    notes += guesses_in(photos.reading)
    if photos.labels is None:
        notes.append(f"The photos have no labels, nor has the manifest. {photos.why_unlabelled}")
    for reason, count in Counter(reason for _, reason in photos.skipped).items():
        notes.append(f"Passed over {counted(count, 'file')}: {reason}.")
    if reused:
        notes.append(f"Kept what an earlier run had done for {counted(reused, 'photo')}.")
    if removed:
        notes.append(f"Removed {counted(removed, 'crop')} of photos that are no longer given.")
    return manifest, notes, [*map(DataCaution, _doubts(manifest, photos, cropper.rule))]


def _cropper(inputs: PrepareInputs) -> tuple[Cropper, list[str]]:
    """With the detector's notes."""
    if (rule := str(inputs.pick).lower()) not in (rules := [*RULES, ALL]):
        raise InputError(f"--pick takes one of {listed(rules, 4)}, not {quoted(inputs.pick)}.")
    if not isinstance(inputs.detector, str) and not callable(inputs.detector):
        raise InputError(f"A detector is a spec or a function, not {inputs.detector!r}.")
    load_plugins(inputs.plugins)
    given: dict[str, Spec] = {}
    (text,) = as_specs(inputs.detector, "detector", given)
    spec = given.get(text) or parse(text, "detector")
    if len(spec.steps) > 1 or spec.choices():
        raise InputError("--detector takes one detector, with one value for each argument.")
    [step] = spec.steps
    detect, notes = built(step)
    identity = digest(str(spec), CodeHashes().of(spec))
    own = vars(step.component.factory) if step.component.is_built_in else {}
    margin = own.get("margin", MARGIN) if inputs.margin is None else inputs.margin
    return Cropper(detect, identity, rule, inputs.size, margin), notes


def _doubts(manifest: pd.DataFrame, photos: Draft, rule: str) -> Iterator[str]:
    yield from photos.warnings
    if rule != ALL:
        several = f"several faces, of which {RULES[rule]} was kept (--pick)"
    else:
        unnamed = "several faces, whose `person` is left empty, since any of them might be the one"
        manifest, several = manifest.drop_duplicates("source"), unnamed * ("person" in manifest)
    trouble = manifest.failure.mask(manifest.faces_found > 1, several)
    for title, rows in manifest[trouble != ""].groupby(trouble):
        yield f"{counted(len(rows), 'photo')}: {title}: {listed(rows.source)}"
