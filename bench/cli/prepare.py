"""``prepare``: ordinary photos to aligned crops."""

import functools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import progress
from rich.console import Console

from bench.cli.options import Plugins, with_reading
from bench.data.messages import counted, listed, shell_word
from bench.data.options import ReadOptions
from bench.detection import READING
from bench.errors import InputError

if TYPE_CHECKING:
    from bench.api.preparing import Prepared

_INTERRUPTED = 130
_NAMES_SHOWN = 10


@functools.partial(with_reading, fields=READING)
def prepare(
    photos: Annotated[
        Path,
        typer.Argument(metavar="PHOTOS", help="A folder or archive, or a table that lists photos."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where crops and manifest.csv go.")],
    detector: Annotated[
        str, typer.Option(metavar="SPEC", help="cascade, dlib (adds landmarks), or a plug-in's.")
    ] = "cascade",
    pick: Annotated[
        str, typer.Option(metavar="RULE", help="Of several faces: largest, central or surest.")
    ] = "largest",
    size: Annotated[int, typer.Option(help="The side of each crop, in pixels.")] = 150,
    margin: Annotated[
        float, typer.Option(help="Kept on each side of the face, as a share of it.")
    ] = 0.25,
    plugin: Plugins = None,
    jobs: Annotated[int | None, typer.Option(help="How many cores to use. Default: all.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Find, align and crop the faces in ordinary photos, ready for --data."""
    from bench.api.preparing import make_cropper, prepare_with
    from bench.detection.collection import CONTACT_SHEET, MANIFEST
    from bench.detection.detections import RULES

    cropper = make_cropper(detector, pick, size, margin, plugin or ())
    errors = Console(stderr=True, markup=False, highlight=False)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    try:
        with progress.Progress("Finding faces", *columns, console=errors, transient=True) as bar:
            task = bar.add_task("", total=None)

            def update(done: int, total: int) -> None:
                bar.update(task, completed=done, total=total)

            prepared = prepare_with(cropper, photos, out, reading, jobs, update)
    except KeyboardInterrupt:
        errors.print("Stopped. The same command resumes.")
        raise typer.Exit(_INTERRUPTED) from None
    for line in _summary(prepared, RULES[cropper.rule]):
        print(line)
    print(f"Check the crops in {out / CONTACT_SHEET}")
    if not prepared.manifest.faces_found.any():
        raise InputError(
            "No face was found. Try another --detector; faces that are already cropped need no "
            "prepare."
        )
    print(f"Then: python -m bench run --data {shell_word(str(out / MANIFEST))}")


def _summary(prepared: "Prepared", rule: str) -> Iterator[str]:
    manifest, photos = prepared.manifest, prepared.photos
    yield from photos.reading
    for reason, count in Counter(reason for _, reason in photos.skipped).items():
        yield f"Passed over {counted(count, 'file')}: {reason}."
    yield from (f"Warning: {warning}" for warning in photos.warnings)
    if prepared.reused:
        yield f"Kept what an earlier run had done for {counted(prepared.reused, 'photo')}."
    if prepared.removed:
        yield f"Removed {counted(prepared.removed, 'crop')} of photos that are no longer given."
    found = manifest.faces_found
    yield f"Found a face in {(found > 0).sum():,} of {counted(len(manifest), 'photo')}."
    groups = {f"several faces, of which {rule} was kept (--pick)": manifest[found > 1]}
    groups |= {str(reason): rows for reason, rows in manifest[found == 0].groupby("failure")}
    for title, rows in groups.items():
        if len(rows):
            yield f"  {counted(len(rows), 'photo')}: {title}: {listed(rows.source, _NAMES_SHOWN)}"
