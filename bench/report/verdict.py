"""The first screen's answer to "which one, and how sure?", for one board."""

from dataclasses import dataclass

from bench.advice import answer as advice
from bench.advice.groups import group_sentences
from bench.report.boards import Board
from bench.report.exhibits.effects import effects_findings
from bench.report.exhibits.groups import rates_of
from bench.report.shapes import Row
from bench.report.tables import number_column, track_column
from bench.results.cautions import cautions

_CONTENDERS = 7
_CONTENDERS_WITH_LONG_SPECS = 4
_LONG_SPEC = 70
_MANY_TIES = 8


@dataclass(frozen=True)
class Verdict:
    """The advice, and the contenders listed under it.

    Attributes:
        settled: What holds on average, over the whole board.
        lists: By heading: the best and those that cannot be told from it, the next best while
            room is left, and the untouched data. A sweep is listed once, by its best cell.
        tracks: By cell, where each of those is drawn, on an axis with these ``ends``.
        sizes: A clause on how large a face is as it came.
    """

    advised: advice.Answer
    settled: list[str]
    lists: dict[str, list[Row]]
    tracks: dict[int, tuple[str, bool]]
    ends: list[float]
    cautions: list[str]
    sizes: str


def verdict_of(board: Board) -> Verdict:
    scored, pick = board.having(board.main), board.recommended
    cells = [row["cell"] for row in board.scored]
    unscored = advice.Answer("No pipeline was scored.", ["The heat map says why."])
    advised = advice.verdict_of(board.run, cells[0]) if scored else unscored
    lists = {heading: rows for heading, rows in _lists(board, scored).items() if rows}
    rows = [row for own in lists.values() for row in own]
    # Chance is drawn only when there is no winner, as it is far off otherwise.
    chance = [] if pick else [row["chance"] for row in rows]
    scores = number_column("", board.main, rows)
    drawn = track_column(scores, [bool(pick) and row["ties_best"] for row in rows], chance)
    tracks = dict(zip((row["cell"] for row in rows), drawn.tracks or (), strict=True))
    marks = sorted(v for own in (*scores.fields.values(), chance) for v in own if v is not None)
    said = [*map(str, cautions(board.run, cells))]
    if pick:
        said = [*group_sentences(rates_of(board, pick), differing=True), *said, *_many_ties(board)]
    settled = effects_findings(board) if pick else []
    return Verdict(advised, settled, lists, tracks, marks[:1] + marks[-1:], said, _sizes(board))


def _sizes(board: Board) -> str:
    """The data's shape is the first model's, so each model's is read off a plain distance."""
    data, cells = board.run.manifest.data, board.run.manifest.cells
    if len(data.shape) > 1:
        return f", {data.shape[0]} × {data.shape[1]} pixels each"
    plain = (cell for cell in cells if cell.trials and cell.metric_spec in ("cosine", "l2", "l1"))
    sizes = {cell.representation_spec: cell.trials[0].feature_size for cell in plain}
    if len(data.embeddings) < 2 and data.shape:
        return f", {sizes.get(''.join(data.embeddings), data.shape[0])} numbers each"
    known = [f"{sizes[name]} numbers each from {name}" for name in data.embeddings if name in sizes]
    return "".join(f", {one}" for one in known)


def _lists(board: Board, scored: list[Row]) -> dict[str, list[Row]]:
    peaks = [row for row in scored if row["cell"] in board.peaks or row["recommended"]]
    # With nothing but a sweep or two, their values are the contenders.
    contenders = peaks if len(peaks) > 2 else scored
    lengths = [len(row["representation"] + row["metric"]) for row in contenders[:_CONTENDERS]]
    room = _CONTENDERS if max(lengths, default=0) < _LONG_SPEC else _CONTENDERS_WITH_LONG_SPECS
    if not board.recommended:
        return {"The highest scores, beside chance": contenders[:room]}
    first = sorted(contenders, key=lambda row: (not row["recommended"], not row["ties_best"]))
    listed = [row for row in contenders if row in first[:room]]
    plain = [row for row in scored if row is board.baseline and row not in listed]
    others = sum(row["ties_best"] for row in scored) - 1
    heading = f"The best, and {others:,} that cannot be told from it"
    return {
        heading if others else "The best stands apart": [row for row in listed if row["ties_best"]],
        "Measurably behind": [row for row in listed if not row["ties_best"]],
        "For comparison, the data as it came": plain,
    }


def _many_ties(board: Board) -> list[str]:
    tied = [row for row in board.scored if row["ties_best"]]
    many = len(tied) >= max(_MANY_TIES, len(board.scored) / 3)
    one_split = not board.task.role and board.protocol.startswith("disjoint")
    # A suite that selects on validation cannot run under kfold.
    if not (many and one_split) or any(row["selected"] for row in board.rows):
        return []
    return [
        f"With {tied[0]['people']:,} test people, few pipelines can be told apart. "
        f"`--protocol kfold` tests on all {board.run.manifest.data.people:,} in turn."
    ]
