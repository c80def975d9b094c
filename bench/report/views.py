"""How each task's answers are shown. A task with no view of its own gets its scores and curves."""

from dataclasses import dataclass
from typing import Any

from bench.results.manifest import ProtocolRecord
from bench.tasks.classification import Classification
from bench.tasks.clustering import Clustering
from bench.tasks.grouping import Grouping
from bench.tasks.open_set import OpenSet
from bench.tasks.pairs import Pairs
from bench.tasks.retrieval import Retrieval
from bench.tasks.scores import Scores
from bench.tasks.task import Task
from bench.tasks.verification import Verification


@dataclass(frozen=True)
class View:
    """What opens with a cell, beside its curves. The page's scripts get these fields.

    Attributes:
        answers: Example queries, with their nearest "faces" or with the "person" named.
        query_score: What one query's part in the main measure is called.
        strangers: Also shows the likeliest false alarms.
        listed_pairs: Shows the pairs of a list that it was most wrong about.
        confusion: A matrix of people against "people", or against "clusters".
        thresholds: What its thresholds are, and how they accept.
        setting: What stands for the protocol's description, which tells of queries and a gallery.
            Its fields are a split's counts.
        first_curves: How many pipelines' curves are drawn until the reader picks others.
    """

    answers: str = ""
    query_score: str = ""
    strangers: bool = False
    listed_pairs: bool = False
    confusion: str = ""
    thresholds: str = ""
    setting: str = ""
    first_curves: int = 5


_ON_TEST = (
    "Thresholds were set on the test data, so they will not keep these rates for new people; "
    "`bench calibrate` finds one that does."
)
_PAIR = f"Two faces count as one person at a distance at or under the threshold. {_ON_TEST}"
_LISTED = f"{_PAIR} That for accuracy is the median of the folds' thresholds."
_PROBE = f"A probe is accepted if its nearest face is at or under the threshold. {_ON_TEST}"
_SCORE = (
    "A pair is accepted at a similarity at or over the threshold, or at a distance at or under "
    "it, in the file's own units. Thresholds were set on these same pairs, so they will not keep "
    "these rates for new people."
)
_MERGE = (
    "Faces are joined at a distance at or under the threshold. One that the pipeline does not "
    "state was chosen on the training faces."
)
_CLUSTERED = (
    "The protocol's training part, {train} faces, is sorted into clusters, to be matched with "
    "their {train_people} people. Its test faces are not used."
)
_VIEWS: dict[type, View] = {
    Retrieval: View("faces", "average precision"),
    Verification: View("faces", "share of true pairs accepted", thresholds=_PAIR),
    OpenSet: View("faces", "open-set AUC", strangers=True, thresholds=_PROBE),
    Pairs: View(listed_pairs=True, thresholds=_LISTED),
    Scores: View(thresholds=_SCORE),
    Classification: View("person", "accuracy", confusion="people"),
    Grouping: View(thresholds=_MERGE, setting="The test faces are grouped.", first_curves=12),
    Clustering: View(confusion="clusters", setting=_CLUSTERED),
}


def view_of(task: Task[Any]) -> View:
    return _VIEWS.get(type(task), View())


def description_of(task: Task[Any], protocol: ProtocolRecord) -> str:
    """What this task does with the faces, under this protocol."""
    if not (view_of(task).setting and protocol.splits):
        return protocol.description
    counts = {}
    for name in ("train", "train_people"):
        own = sorted(getattr(split, name) for split in protocol.splits)
        counts[name] = " to ".join(f"{end:,}" for end in dict.fromkeys((own[0], own[-1])))
    several = f" This is done for each of {len(protocol.splits)} splits."
    return view_of(task).setting.format(**counts) + several * (len(protocol.splits) > 1)
