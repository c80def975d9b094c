"""The report of stored runs."""

from pathlib import Path

from bench.errors import InputError
from bench.report import page
from bench.results.run import read_runs


def write_report(*runs: str | Path, out: str | Path | None = None, thumbnails: bool = True) -> Path:
    """Write one HTML file from stored results alone, with several runs side by side.

    With one run, ``out`` is its own ``report.html`` by default. Returns the file's path.
    """
    if not runs:
        raise InputError("A report needs at least one run folder.")
    if out is None and len(runs) > 1:
        raise InputError("Several runs make one new page: name it with --out FILE.html.")
    path = Path(runs[0], "report.html") if out is None else Path(out)
    if path.is_dir():
        path /= "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an .html file or an existing folder, not {path}.")
    page.write_report([one for run in runs for one in read_runs(run)], path, thumbnails=thumbnails)
    return path
