"""Which faiss index each pipeline searched, in words from which it can be built again."""

from collections.abc import Iterator

from bench.report.boards import Board
from bench.report.exhibits.exhibit import Exhibit
from bench.report.tables import Table, count, number_column, pipeline_column, text_column

_NOTES = (
    "Call `faiss.index_factory(dimension, factory, faiss.METRIC_L2)` and set the parameters with "
    "`faiss.ParameterSpace().set_index_parameters`. Train on so many random gallery faces, add "
    "them all, and search, all in float32. The vectors are the features after any learned map, "
    "with zeros added up to the dimension. Other pipelines use no index.",
    "Keep L2 for cosine too. On unit vectors it ranks as the inner product does, but a compressed "
    "vector is no longer of unit length, and the inner product favours those that came out longer.",
)


def faiss_recipes(board: Board) -> Iterator[Exhibit]:
    """From the first trial: another split's gallery may have other numbers of lists."""
    built = ((row, board.run.manifest.cells[row["cell"]].trials[0].index) for row in board.scored)
    if not (rows := [row | vars(index) for row, index in built if index]):
        return
    texts = ("factory", "faiss_metric", "parameters", "vectors")
    columns = [
        pipeline_column(rows),
        number_column("Dimension", "dimension", rows, str),
        *(text_column(n.split("_")[-1].capitalize(), n, [row[n] for row in rows]) for n in texts),
        number_column("Training faces", "training_faces", rows, count),
    ]
    yield Exhibit(board.stem, "frontier", "faiss", Table("Each index in faiss", columns, _NOTES))
