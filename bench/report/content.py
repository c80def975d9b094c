"""Everything that the page's scripts know of one run, within a number of bytes."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import zip_longest
from typing import Any

from bench.report.answers import Answers
from bench.report.boards import Board
from bench.report.embedding import Embedder
from bench.report.examples import duel, examples, faces_in, mistaken_pairs
from bench.report.exhibits import catalogue, curves, learned, scores
from bench.report.exhibits.exhibit import Choices, Exhibit
from bench.report.exhibits.experiments import experiments
from bench.report.exhibits.published import published
from bench.report.names import file_stem
from bench.report.pictures import thumbnails_of
from bench.report.shapes import Row
from bench.report.tables import count, grouped
from bench.results.run import Run

# Every score is always embedded. What room is left goes to details, then names and thumbnails.
_DETAILS_SHARE = 0.7
_LEAST_ROOM = 300_000
_AS_THEY_ARE = (
    *("id", "pipeline", "representation", "metric", "representation_spec", "metric_spec", "status"),
    *("cell", "place", "rank", "best", "ties_best", "recommended", "reason", "tuned"),
)
_COUNTS = {"queries": "Queries", "unmatched": "Without a true match", "tied": "With tied distances"}


def content_of(boards: list[Board], room: int, embed: Embedder, thumbnails: bool) -> dict[str, Any]:
    """Its ``sections`` hold panels, by the section's id. Its ``limits`` say what it leaves out."""
    run, end = boards[0].run, embed.spent + room
    cells = {row["cell"]: _cell(board, row) for board in boards for row in board.rows}
    in_order = [cells[number] for number in range(len(cells))]
    sections = {
        "experiments": experiments(boards, every_measure(boards)),
        "published": [{"exhibits": published(boards)}],
        "weights": [{"cells": [c["id"] for c in in_order if c["weights"]], "part": "weights"}],
    }
    data = embed({"cells": in_order, "boards": map(_board, boards), "sections": sections})
    end = max(end, embed.spent + _LEAST_ROOM)
    full, details = embed.spent + _DETAILS_SHARE * (end - embed.spent), []
    answers = lru_cache(2 * len(boards) + 1)(partial(Answers.of, run))
    for board, row in _by_interest(boards):
        if embed.spent < full:
            details.append(embed(_details(board, row, answers, thumbnails)))
            data["cells"][row["cell"]] |= details[-1]
    shown = [one.get(part) for one in details for part in ("examples", "duel", "mistakes")]
    rows = list(dict.fromkeys(faces_in(shown)))
    listed = dict.fromkeys([*rows, *(row for board in data["boards"] for row in _listed(board))])
    names = embed(_names(run, rows, every_person=any(b.view.answers == "person" for b in boards)))
    pictures = embed(thumbnails_of(run, [*listed], end - embed.spent) if thumbnails else {})

    scored = sum(len(board.scored) for board in boards)
    limits = ["Every pipeline's scores."]
    if len(details) < scored:
        limits.append(
            f"To keep it small, curves and examples for {len(details):,} of the {scored:,} scored "
            "pipelines: the best of each sweep, then the highest scores."
        )
    pictured = len(pictures)
    if not thumbnails:
        limits.append("No faces and no learned pictures, on request; labels and file names remain.")
    elif "thumbnails" in run.faces and pictured < len(listed):
        limits.append(
            f"Thumbnails of {pictured:,} of the {len(listed):,} faces in the examples; "
            "the others appear by name."
        )
    elif pictured:
        limits.append(f"Thumbnails of the {pictured:,} faces in the examples.")
    return data | names | {"pictures": pictures, "limits": limits}


def _listed(board: dict[str, Any]) -> list[int]:
    """The faces in an embedded board's tables, from their first rows down."""
    panels = (panel for own in board["sections"].values() for panel in own)
    tables = (one.get("table", {}) for panel in panels for one in panel.get("exhibits", ()))
    columns = (c["faces"] for table in tables for c in table.get("columns", ()) if "faces" in c)
    return [row for line in zip_longest(*columns) for row in line if row is not None]


def every_measure(boards: list[Board]) -> Choices:
    return Choices([name for board in boards for name in board.measures])


def _cell(board: Board, row: Row) -> dict[str, Any]:
    facts = {label: count(row[name]) for name, label in _COUNTS.items() if row[name]}
    if row["trials"] > 1:
        facts["Trials"] = count(row["trials"])
    if row["gap_high"] is None and row["p_value"] is not None and not row["best"]:
        facts["p against the best (Holm)"] = f"{row['p_value']:.2g}"
    trials = board.run.manifest.cells[row["cell"]].trials
    return {
        **{name: row[name] for name in _AS_THEY_ARE},
        "tags": board.tags(row),
        "peak": row["cell"] in board.peaks,
        "facts": facts,
        "notes": dict.fromkeys(note for trial in trials for note in trial.notes).keys(),
        "weights": list(learned.weights(board, row)) or None,
    }


def _details(
    board: Board, row: Row, answers: Callable[[int, str], Answers], pictures: bool
) -> dict[str, Any]:
    """What opens with a cell."""
    series = {kind: curves.curve_series(board, kind, row) for kind in board.task.curves}
    detail: dict[str, Any] = {"detailed": True, "curves": series or None}
    for exhibit in (one for of_cell in catalogue.OF_CELL for one in of_cell(board, row)):
        if exhibit.view == "directions" and not pictures:
            detail["withheld"] = True
        else:
            detail.setdefault(exhibit.view, []).append(exhibit)
    if board.view.listed_pairs:
        detail["mistakes"] = mistaken_pairs(board.run.outcomes(row["cell"])[0])
    if board.view.answers:
        own = answers(row["cell"], board.main)
        detail["examples"] = examples(own, board.view.strangers)
        if (rival := _rival(board, row)) is not None:
            detail["duel"] = duel(own, answers(rival, board.main))
    return detail


def _rival(board: Board, row: Row) -> int | None:
    """The leader; for the leader, the next cell that does not simply rank as it does."""
    leader = board.rows[0]
    if row is not leader:
        return int(leader["cell"])
    columns, others = [board.main + end for end in ("", "_low")], board.scored[1:]
    different = [other for other in others if any(other[c] != leader[c] for c in columns)]
    return next((other["cell"] for other in different or others), None)


def _by_interest(boards: list[Board]) -> list[tuple[Board, Row]]:
    """Those shown at first, then the best of every series, then the rest; boards take turns."""
    first = {row["cell"] for board in boards for row in curves.first_picks(board)}

    def interest(scored: tuple[Board, Row]) -> tuple[bool, bool, int]:
        cell, place = scored[1]["cell"], scored[1]["place"]
        return cell not in first, place >= 5 and cell not in scored[0].peaks, place

    return sorted(((board, row) for board in boards for row in board.scored), key=interest)


def _board(board: Board) -> dict[str, Any]:
    every = every_measure([board])
    exhibits = (one for of_board in catalogue.OF_BOARD for one in of_board(board, every))
    by_view = grouped(exhibits, lambda exhibit: exhibit.view)
    sections: dict[str, Any] = {view: [{"exhibits": own}] for view, own in by_view.items()}
    if board.scored and not board.has_costs:
        sections.pop("heat-map", None)
    first = sorted(board.scored, key=lambda row: not row["recommended"])
    sections["groups"] = [{"cells": [row["id"] for row in first], "part": "groups"}]
    choices = [Choices()] + [every] * (len(board.measures) > len(board.leading_measures))
    frames = (
        Exhibit(board.stem, file_stem(kind), "", None, curves.curve_frame(board, kind))
        for kind in board.task.curves
    )
    return {
        "label": board.label,
        "altered": _alterations(board.protocol),
        "view": board.view,
        "contested": board.contested,
        "has_costs": board.has_costs,
        "cells": [row["id"] for row in board.rows],
        "first_picks": [row["id"] for row in curves.first_picks(board)],
        "leaderboards": [one for own in choices for one in scores.leaderboard(board, own)],
        "curves": dict(zip(board.task.curves, frames, strict=True)),
        "sections": sections,
    }


def _alterations(protocol: str) -> str:
    """Thumbnails are of the faces as they came, which the protocol may then have altered."""
    turned = re.search(r"misalign=(?!\(0, 0\))", protocol)
    degraded = "degrade='" in protocol and not re.search(r"strength=0(\.0)?[,)]", protocol)
    done = ["turned and shifted"] * bool(turned) + ["degraded"] * degraded
    return f"Faces are shown as they were before being {' and '.join(done)}." * bool(done)


def _names(run: Run, rows: list[int], *, every_person: bool) -> dict[str, Any]:
    labels, people = run.faces["people"], run.faces["person"][rows].tolist()
    names = run.faces.get("names")
    files = [f"row {row + 1}" if names is None else str(names[row]) for row in rows]
    return {
        "people": {p: str(labels[p]) for p in (range(len(labels)) if every_person else people)},
        "faces": dict(zip(rows, zip(people, files, strict=True), strict=True)),
    }
