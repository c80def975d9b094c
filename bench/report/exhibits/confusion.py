"""Confusion matrices: a classifier's, and a clustering's before and after matching to people."""

from collections.abc import Iterator

import numpy as np

from bench.arrays import Array
from bench.report.boards import Board
from bench.report.exhibits.exhibit import BY_ROWS, Exhibit
from bench.report.shapes import Axis, Matrix, Row
from bench.tasks.classification import Classified
from bench.tasks.clustering import Clustered

_MOST_PEOPLE = 100
# In a larger matrix the counts do not fit their squares.
_MOST_WRITTEN = 12


def confusion_of(outcome: Classified | Clustered, person: Array, labels: Array) -> list[Array]:
    """The people, the people named or their matched clusters, and the faces of each with each."""
    if isinstance(outcome, Classified):
        both = np.append(person[outcome.queries], outcome.predicted)
        people, codes = np.unique(both, return_inverse=True)
        counts = np.zeros((len(people), len(people)), np.int32)
        np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
        return [labels[people], labels[people], counts]
    people, clusters, counts, (rows, columns) = outcome.matched(person)
    rows = np.append(rows, np.setdiff1d(np.arange(len(people)), rows))
    columns = np.append(columns, np.setdiff1d(np.arange(len(clusters)), columns))
    return [labels[people[rows]], clusters[columns], counts[rows][:, columns]]


def confusion(board: Board, row: Row) -> Iterator[Exhibit]:
    faces, (first, *later) = board.run.faces, board.run.outcomes(row["cell"])
    if not board.view.confusion or len(np.unique(faces["person"][first.queries])) > _MOST_PEOPLE:
        return
    people, answers, counts = confusion_of(first, faces["person"], faces["people"])
    trials = f"first of {row['trials']} trials" * bool(later)

    def exhibit(detail: str, title: str, across: str, order: Array | slice) -> Exhibit:
        own, title = counts[:, order], title + (trials and f" ({trials})")
        squares = np.column_stack([*np.nonzero(own), own[own != 0]]).tolist()
        texts = [str(n) for *_, n in squares] if len(own) <= _MOST_WRITTEN else None
        x = Axis(across, labels=list(map(str, answers[order])))
        y = Axis("Person", labels=list(map(str, people)))
        matrix = Matrix(title, x, y, "Faces", squares, (0, int(own.max())), "counts", texts)
        detail, part = detail + row["pipeline"], trials and f"the {trials}"
        return Exhibit(board.stem, "confusion", detail, None, matrix, BY_ROWS, part=part)

    if board.view.confusion == "people":
        yield exhibit("", "The diagonal is right", "Taken for", slice(None))
    else:
        yield exhibit("unmatched ", "Before matching", "Cluster", np.argsort(answers))
        yield exhibit("", "After Hungarian matching: the diagonal is right", "Cluster", slice(None))
