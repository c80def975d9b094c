"""Stored results to one HTML file that needs nothing else."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

import jinja2

from bench.errors import InputError
from bench.report.boards import boards_of, run_names
from bench.report.content import content_of
from bench.report.verdict import verdict_of
from bench.results.cautions import cautions
from bench.results.run import Run
from bench.results.table import run_measures

_FOLDER = Path(__file__).parent
# Under 10 MB, with a margin for the markup.
_PAGE_BYTES = 9_500_000
# In the order in which they build on one another. The scripts share one scope.
_STYLES = ("base", "controls", "verdict", "tables", "figures", "cell", "phone", "print")
_SCRIPTS = (
    *("dom", "format", "data", "export", "table", "columns", "figure"),
    *(
        "heattable",
        "heatmap",
        "leaderboard",
        "curves",
        "cost",
        "comparison",
        "experiments",
        "published",
    ),
    *("groups", "confusion", "learned", "faces", "examples", "cell", "main"),
)


def write_report(runs: Sequence[Run], path: Path, *, thumbnails: bool = True) -> None:
    """Write the report of one run, or of several side by side.

    Args:
        thumbnails: False leaves out every face, and the learned pictures, which resemble faces.
    """
    page = _render(runs, thumbnails=thumbnails)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _render(runs: Sequence[Run], *, thumbnails: bool) -> str:
    # Located without importing plotly, whose Python side is not used.
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    assets = {
        "plotly": plotly.read_text(encoding="utf-8"),
        "styles": _joined("styles", _STYLES, "css"),
        "scripts": _joined("scripts", _SCRIPTS, "js"),
    }
    room = (_PAGE_BYTES - sum(map(len, assets.values()))) // len(runs)
    names = run_names(runs)
    boards, verdicts, contents = [], [], []
    for run, name in zip(runs, names, strict=True):
        own, warnings = boards_of(run, name if len(runs) > 1 else None), cautions(run)
        boards += own
        verdicts += [verdict_of(board, warnings) for board in own]
        contents.append(content_of(own, room, thumbnails=thumbnails))
    known = {name: measure for run in runs for name, measure in run_measures(run).items()}
    measures = {name: known[name] for board in boards for name in board.measures}
    results = {
        "measures": {
            name: {"label": m.label, "definition": m.definition, "higher": m.higher_is_better}
            for name, m in measures.items()
        },
        "runs": [content.data for content in contents],
    }
    return _template().render(
        title=_title(runs),
        runs=runs,
        names=names,
        boards=boards,
        verdicts=verdicts,
        compares=max(Counter(board.task for board in boards).values()) > 1,
        measures=measures,
        resampled=sorted({row["resampled"] for board in boards for row in board.scored}),
        contents=[content.limits for content in contents],
        results=results,
        **assets,
    )


def _title(runs: Sequence[Run]) -> str:
    if len(runs) > 1:
        return f"{len(runs)} runs side by side"
    title, data = runs[0].manifest.title, runs[0].manifest.data.name
    return title if data.lower() in title.lower() else f"{title} · {data}"


def _joined(folder: str, names: Sequence[str], extension: str) -> str:
    files = (_FOLDER / folder / f"{name}.{extension}" for name in names)
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("page.html")
