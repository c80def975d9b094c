"""The columns of a table with a pair in each row: a pair list, a score file or a key."""

import re
from collections.abc import Collection
from itertools import combinations

import numpy as np

from bench.arrays import Array
from bench.data.faces import UNUSED, Draft
from bench.data.labels import spelled, spelled_alike
from bench.data.options import PAIR_ROLES, SCORE_ROLES, ReadOptions
from bench.data.roles import pair_words
from bench.data.roles.ledger import Ledger
from bench.data.tables.column import Column, flags_for, titles
from bench.data.tables.lists import Coded, counts_rows, holds_flags, refuse_empty, renamed
from bench.data.vocabulary import MISSING, squashed
from bench.errors import InputError
from bench.messages import BY_NAME, Guess, counted

_ATTACK = re.compile(r"(attack|spoof)s?([/_].*)?", re.IGNORECASE)
_INSTRUMENT = re.compile(r"(print|replay|paper|screen|photo|mask|morph)\w*", re.IGNORECASE)
_NO_ATTACK = {"0", "00", "false", "no", "bonafide", "real", "live", "genuine", "licit"}
_MOST_FOLDS = 100
_FEW = 20


class PairRoles(Ledger):
    """Rows that are attacks are left out at once, and then the columns with plain names are given.

    Attributes:
        given: Who is the ``pair``, its ``people``, ``same`` or ``different``, the ``fold``, the
            ``group``, the ``attack``, or a ``score``, ``similarity`` or ``distance``.
        sides: The columns that are named as the two sides of something.
        flags: Those that hold a yes or a no and have no other role.
    """

    def __init__(
        self,
        every: list[Column],
        options: ReadOptions,
        how: str,
        table: str = "",
        roles: Collection[str] = (*PAIR_ROLES, *SCORE_ROLES),
        earlier: Collection[str] = (),
    ) -> None:
        super().__init__(every, options, Draft(reading=[how]), roles, table, earlier)
        if (attacks := self._attacks()).any():
            if attacks.all():
                raise InputError("Every row is an attack, so no pair is genuine or an impostor.")
            every = [column.among(~attacks) for column in every]
            note = (
                f"Left out {counted(attacks.sum(), 'attack')}: neither genuine nor impostor pairs."
            )
            super().__init__(
                every, options, Draft(reading=[how, Guess(note)]), roles, table, earlier
            )
        self.draft.heeded |= {"--header", "--encoding"}
        self.give("attack", [c for c in self.free if pair_words.names_attack(c.name)], BY_NAME)
        self.hold(self.of_kind("empty"))
        self.give("group", self.groups, "--group")
        if not self.groups:
            self.groups = [column for column in self.free if column.meaning == "group"][:1]
            self.give("group", self.groups, BY_NAME)
        if "fold" not in self.given:
            self.give("fold", [c for c in self.free if pair_words.names_fold(c.name)][:1], BY_NAME)
        self.flags = [column for column in self.free if holds_flags(column)]
        truths = [c for c in self.flags if pair_words.flag_meaning(c.name) in ("same", "different")]
        # Under label1 and label2, 0 and 1 are two people.
        others = (c for c in self.free if c not in truths and not c.has_fractions)
        self.sides = pair_words.sides_by_name(others)
        self.flags = [c for c in self.flags if not any(c in two for two in self.sides.values())]

    def _attacks(self) -> Array:
        """By a column for them, or by that word in place of a person or a flag."""
        found = np.zeros(len(self.every[0]), bool)
        named = [c for c in self.free if pair_words.names_attack(c.name)]
        for column in self.given.get("attack", named):
            texts, rows = column.coded
            found |= np.array(
                [t.lower() not in MISSING and squashed(t) not in _NO_ATTACK for t in texts]
            )[rows]
        for column in self.of_kind("text") if not (named or "attack" in self.given) else ():
            texts, rows = column.coded
            if len(texts) <= _FEW and any(map(_INSTRUMENT.fullmatch, texts)) and column.is_nameless:
                raise InputError(
                    f"{column.title.capitalize()} may mark attacks, which are no ordinary pairs. "
                    f"If so, pass {self.offer('attack', column)}; if not, {self.ignoring(column)}."
                )
            if len(texts) < len(rows) and any(
                marked := [bool(_ATTACK.fullmatch(t)) for t in texts]
            ):
                found |= np.array(marked)[rows]
        return found

    def ignoring(self, *chosen: Column) -> str:
        """The flags that leave them out, and no namesakes in another table."""
        for column in chosen:
            column.prefix = f"{self.table}:" if self.table else ""
        return flags_for("--ignore", chosen)

    def unexplained(self) -> list[Column]:
        """Those that could be names or numbers of faces, people or folds."""
        described = {*self.sides.get("description", ()), *self.flags}
        left = [c for c in self.free if c not in described and c.meaning != "description"]
        return [c for c in left if c.kind in ("text", "file", "number") and not c.has_fractions]

    def find_pair(self, is_needed: bool) -> list[Column]:
        """The two columns that name the faces or templates of each pair."""
        if "pair" in self.given:
            return self.given["pair"]
        for kind in ("pair", "either", "people"):
            if (named := self.sides.get(kind)) and (is_needed or kind != "people"):
                self.give("pair", named, BY_NAME)
                return named
        left = self.unexplained()
        left = [column for column in left if column.distinct > 1] if len(left) > 2 else left
        for restarting in (False, True):
            others = [column for column in left if not counts_rows(column, restarting)]
            left = others if len(others) > 1 else left
        for found in (
            [c for c in left if c.kind == "file"],
            [c for c in left if not c.is_numeric],
            left,
        ):
            by_size = sorted(found, key=lambda column: -column.distinct)
            if len(found) > 2 and 2 * by_size[2].distinct <= by_size[1].distinct:
                found = [column for column in found if column in by_size[:2]]
            if len(found) == 2:
                is_plain = found[0].kind == "file" or len(left) == 2
                self.give("pair", found, (str if is_plain else Guess)("names, and no others are"))
                return found
        if is_needed:
            likeliest = sorted(left, key=lambda column: -column.distinct)[:4]
            twos = combinations([column for column in left if column in likeliest], 2)
            offers = ", or ".join(self.offer("pair", *two) for two in twos)
            raise InputError(
                f"Two columns must name the faces of each pair, and {titles(left) or 'none'} could."
                + f" Say which: {offers}." * bool(offers)
            )
        return []

    def find_fold(self) -> Column | None:
        """Nameless folds are numbered without a gap, and come in order."""
        if "fold" not in self.given:
            nameless = [c for c in self.unexplained() if c.is_nameless and c.is_numeric]
            numbered = [c for c in nameless if 1 < c.distinct <= _MOST_FOLDS and _has_no_gap(c)]
            likely = [c for c in numbered if c.repeats and not (np.diff(c.values()) < 0).any()]
            doubtful = [c for c in numbered if c.distinct <= _FEW and c.repeats]
            if len(likely) == 1:
                self.give("fold", likely, Guess("consecutive runs of pairs"))
            elif doubtful := likely or doubtful:
                offers = ", or ".join(self.offer("fold", column) for column in doubtful)
                raise InputError(
                    f"The folds may be in {titles(doubtful)}. If so, pass {offers}; if not, "
                    f"{self.ignoring(*doubtful)}."
                )
        if fold := self.one("fold"):
            refuse_empty(fold)
            fold.refuse_slip()
        return fold

    def coded_groups(self) -> Coded | None:
        if not (group := self.one("group")):
            return None
        names = spelled(group.coded[0].tolist()).tolist()
        return renamed(group.coded, spelled_alike(names, self.options.match_case)[0])

    def close(self) -> None:
        """Say what is not used, and keep what may explain errors."""
        spare = [column for column in self.free if column.name and not counts_rows(column)]
        self.give(UNUSED, list(self.free), "no role")
        self.keep_attributes(spare)


def _has_no_gap(column: Column) -> bool:
    values = np.unique(column.values())
    values = values[np.isfinite(values)]
    return bool(values[0] in (0, 1) and np.ptp(values) + 1 == len(values))
