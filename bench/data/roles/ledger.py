"""Which columns or variables have a role, which have none yet, and the note of each decision."""

from collections.abc import Sequence
from typing import Literal

from bench.data.faces import Draft
from bench.data.options import ReadOptions
from bench.data.roles import evidence
from bench.data.roles.evidence import Entries, Kind, flags_for, titles
from bench.errors import InputError

# Where the labels come from.
Labelling = Literal["here", "here, if any", "elsewhere"]

PER_FACE = ("split", "camera", "frame", "group", "template", "media", "quality")
UNUSED = "not used"
BY_NAME = "by name"
DESCRIBING = ("box", "description", "score", "same", "quality", "media", "landmarks", "track")
FEWEST_PIXELS = 64
MOST_GROUPS = 20


def note(draft: Draft, role: str, what: str, why: str) -> None:
    """A reason that is a ``Guess`` makes the sentence one."""
    draft.reading.append(type(why)(f"{role.capitalize()}: {what} ({why})."))


class Roles:
    """Hands out the columns of a table, or the variables that have an entry per face.

    Attributes:
        given: Who has each role: ``person``, ``names``, ``ids``, ``features``, ``images``,
            ``landmarks``, ``failure``, or one of ``PER_FACE``.
        free: Those with no role yet, in their order.
    """

    def __init__(
        self, every: Sequence[Entries], options: ReadOptions, draft: Draft, labelling: Labelling
    ) -> None:
        self.every, self.options, self.draft = every, options, draft
        self.labelling, self.is_labels_file = labelling, False
        self.given: dict[str, list[Entries]] = {}
        self.free = dict.fromkeys(every)

    def one(self, role: str) -> Entries | None:
        return self.given.get(role, [None])[0]

    def give(self, role: str, chosen: Sequence[Entries], why: str, shown: int = 5) -> None:
        if chosen:
            self.hold(chosen)
            self.given.setdefault(role, []).extend(chosen)
            note(self.draft, role, titles(chosen, shown), why)

    def hold(self, chosen: Sequence[Entries]) -> None:
        for entries in chosen:
            self.free.pop(entries, None)

    def of_kind(self, *kinds: Kind) -> list[Entries]:
        return [entries for entries in self.free if entries.kind in kinds]

    def undescribed(self, *kinds: Kind) -> list[Entries]:
        found = self.of_kind(*kinds) if kinds else self.free
        return [entries for entries in found if entries.meaning not in DESCRIBING]

    def named_as(self, meaning: str) -> list[Entries]:
        # An empty column of labels is a fault; other empty columns are only unused.
        unfit = ("vector", "image") if meaning == "label" else ("vector", "image", "empty")
        return [e for e in self.free if e.meaning == meaning and e.kind not in unfit]

    def series(self) -> list[Entries]:
        """The columns of any numbered series, if those are most of the numbers."""
        found = [c for series in evidence.series_in(self.undescribed()) for c in series]
        return found if 2 * len(found) > len(self.undescribed("number")) else []

    def feature_or_not(self, doubtful: list[Entries], why: str) -> InputError:
        numbers = [c for c in self.undescribed("number") if c.meaning is None or not c.is_whole]
        every = list(dict.fromkeys([*numbers, *doubtful]))
        return InputError(
            f"{titles(doubtful)} may or may not be among the features: {why}. Pass "
            f"{flags_for('--ignore', doubtful)}, or to score all, {flags_for('--features', every)}."
        )
