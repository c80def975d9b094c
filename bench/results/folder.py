"""Which files of a folder are a run's."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bench.errors import InputError
from bench.publishing import check_folder
from bench.results.run import ARRAY_FILES, checksum, read_manifest, read_runs

# Every name that a run may write.
RUN_FILES = (
    *("report.html", "results.csv", "effects.csv", "groups.csv", "datasets.csv"),
    *("errors.csv", "factors.csv", "discard.csv", "enrolment.csv"),
    *(*ARRAY_FILES, "run.json"),
)


def prepare_folder(folder: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Find out before the long work whether the results can be written."""
    check_folder(folder, RUN_FILES, list(inputs))
    there = [folder / name for name in RUN_FILES if (folder / name).exists()]
    if overwrite and there and not written_by_a_run(folder):
        raise InputError(
            f"{there[0]} is not from a run, and --overwrite replaces only what a run wrote: "
            "give another --out, or move the file."
        )


def written_by_a_run(folder: Path) -> set[str]:
    """The files that are still as the folder's run wrote them."""
    try:
        manifest = read_manifest(folder)
    except InputError:
        return set()
    own = {"run.json"}
    for name in RUN_FILES:
        with suppress(OSError):
            if manifest.files.get(name) == checksum(folder / name):
                own.add(name)
    with suppress(OSError):  # `bench report` may have written it again
        if b"<title>" in (page := (folder / "report.html").read_bytes()) and b"data-slot" in page:
            own.add("report.html")
    if manifest.format_version == 1:  # it has no checksums
        with suppress(InputError, OSError):
            read_runs(folder)
            own.update(ARRAY_FILES)
            header = (folder / "results.csv").read_bytes().partition(b"\r\n")[0]
            if header.startswith(b"cell,task,protocol,") and header.endswith(b",tied,notes"):
                own.add("results.csv")
    return own
