"""Which columns or variables have a role and why, first those that flags and names state."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import nullcontext, suppress
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from bench.arrays import Array
from bench.data.faces import PER_FACE, UNUSED, Draft, OutsideFacts
from bench.data.labels import is_one_hot, one_spelling
from bench.data.options import FACE_ROLES, ReadOptions
from bench.data.tables.column import FIRST_ROWS, Column, Kind, titles
from bench.data.vocabulary import boxes_in, points_in, split_named, stem_of, words_of
from bench.errors import InputError, nearest
from bench.messages import BY_NAME, Guess, quoted, shell_word

DESCRIBING = ("box", "description", "score", "same", "quality", "media", "landmarks", "track")
_TRUE = ["true", "True", "TRUE"]
_SPAN = re.compile(r"([1-9]\d*)(?:-(\d+))?")
_TABLE = re.compile(r"(labels|pairs):(.+)")
_GIVEN_AS = {"file": "names", "id": "ids"}
_COLUMNS_IN = {"pair": 2, "people": 2}
_MOST_LEVELS = 1000
_ANY_NUMBER = ("id", "landmarks", "score", "similarity", "distance")


class Ledger:
    """Hands out the columns of any table, after those that --ignore, --column and --group name.

    A name in a flag reaches every table that has it, and ``labels:3`` or ``pairs:3`` only that one.

    Args:
        roles: Those that --column can state for this table.
        table: ``labels`` or ``pairs``, if it is one of them.
        earlier: The roles and flags for which a bare number means another table's column.

    Attributes:
        given: Who has each role.
        stated: The roles that --column gave.
        free: Those with no role yet, in their order.
        groups: Those that --group names.
    """

    def __init__(
        self,
        every: list[Column],
        options: ReadOptions,
        draft: Draft,
        roles: Collection[str],
        table: str = "",
        earlier: Collection[str] = (),
    ) -> None:
        self.every, self.options, self.draft = every, options, draft
        self.table, self.earlier = table, earlier
        self.given: dict[str, list[Column]] = {}
        self.free, self.stated, self.groups = dict.fromkeys(every), set[str](), list[Column]()
        for column in every:
            column.prefix = f"{table}:" if "--ignore" in earlier else ""
        draft.parts += [column.name for column in every if column.name]
        for text in options.ignore:
            self.give(UNUSED, self._heeding("--ignore", text, text), "--ignore")
        self.ignored = set(self.given.get(UNUSED, ()))
        for text in options.column:
            role, _, named = text.partition("=")
            if role in roles and (found := self._heeding("--column", text, named, role)):
                self._state(role, found)
        for role in self.stated - set(_ANY_NUMBER):
            wanted, found = _COLUMNS_IN.get(role, 1), self.given[_GIVEN_AS.get(role, role)]
            if len(found) != wanted:
                what = "two columns, as in 1,2" if wanted > 1 else "one column"
                raise InputError(f"--column {role}= takes {what}, not {titles(found)}.")
        for text in options.group:
            self.groups += self._heeding("--group", text, text)[:1]
        for column in self.groups:
            if column.kind in ("vector", "image"):
                raise InputError(f"--group needs one value per face, unlike {column.title}.")

    def _heeding(self, flag: str, typed: str, text: str, role: str = "") -> list[Column]:
        """The columns of this table that a flag means."""
        takes_numbers = (role or flag) not in self.earlier
        if scoped := _TABLE.fullmatch(text):
            text, takes_numbers = scoped[2] * (scoped[1] == self.table), True
        for parts in ([text], text.split(",")) if text else ():
            each = [
                self.called(p) if takes_numbers or not _SPAN.fullmatch(p) else [] for p in parts
            ]
            if all(each):
                self.draft.heeded.add(f"{flag} {typed}")
                return [column for found in each for column in found]
        return []

    def _state(self, role: str, found: list[Column]) -> None:
        # The files of a pair may also say who its people are, and a score has a direction.
        taken = [
            c for c in found if c in self.ignored or (c not in self.free and role in FACE_ROLES)
        ]
        if taken:
            raise InputError(f"Two flags give {titles(taken)} different roles: leave out one.")
        self.stated.add(role)
        self.give(_GIVEN_AS.get(role, role), found, "--column")

    def called(self, text: str, flag: str = "") -> list[Column]:
        """Those that a user means by a name, a pattern, a number or a range. A flag needs one."""
        found = [column for column in self.every if column.name == text]
        found = found or [c for c in self.every if fnmatchcase(c.name.lower(), text.lower())]
        # A header of mere numbers counts from 0, and would make "1" mean two columns.
        if span := _SPAN.fullmatch(text):
            found = [c for c in self.every if int(span[1]) <= c.number <= int(span[2] or text)]
        if flag and not found:
            parts = self.draft.parts
            hint = nearest(text, parts) if parts else "Columns are numbered from 1."
            otherwise = ", nor a file" if flag == "--labels" else ""
            raise InputError(f"{flag} {quoted(text)} is no column here{otherwise}. {hint}")
        return found

    def offer(self, role: str, *chosen: Column) -> str:
        """The flag that gives them this role."""
        named = ",".join(str(c.number) if c.is_nameless and c.number else c.name for c in chosen)
        return (
            f"--column {shell_word(f'{role}=' + f'{self.table}:' * (role in self.earlier) + named)}"
        )

    def one(self, role: str) -> Column | None:
        return self.given.get(role, [None])[0]

    def give(self, role: str, chosen: list[Column], why: str, shown: int = 5) -> None:
        if chosen:
            self.hold(chosen)
            self.given.setdefault(role, []).extend(chosen)
            self.draft.note(role, titles(chosen, shown), why)

    def hold(self, chosen: list[Column]) -> None:
        for column in chosen:
            self.free.pop(column, None)

    def of_kind(self, *kinds: Kind) -> list[Column]:
        return [column for column in self.free if column.kind in kinds]

    def levels(self, column: Column) -> Array:
        """Its text, with each group, camera or template spelled one way."""
        return one_spelling(column.texts, self.options.match_case)[0]

    def keep_attributes(self, spare: list[Column]) -> None:
        """What describes each row may explain its errors."""
        spare = [c for c in spare if c.kind in ("number", "text") and c not in self.ignored]
        spare = [c for c in spare if c.kind == "number" or c.distinct <= _MOST_LEVELS]
        for column in (*self.groups, *spare):
            name, is_number = column.name or column.title, column.kind == "number"
            # Text that could be no label, such as bytes, is no reason to stop.
            with nullcontext() if column in self.groups else suppress(InputError):
                self.draft.attributes[name] = column.values() if is_number else self.levels(column)
            self.draft.grouped_by += [name] * (column in self.groups)
        self.draft.grouped_by = list(dict.fromkeys(self.draft.grouped_by))


class Roles(Ledger):
    """The columns of a table of faces or labels, or the variables that have an entry per face.

    Attributes:
        given: Who is the ``person``, ``names``, ``ids``, ``features``, ``images``, ``landmarks``,
            ``failure``, or one of ``PER_FACE``.
        points: The columns named as coordinates, as x, y, x, y...; and ``depths`` their z.
    """

    def __init__(
        self, every: list[Column], options: ReadOptions, draft: Draft, outside: OutsideFacts
    ) -> None:
        self.labelling, self.listed = outside.labelling, outside.listed
        self.in_library = outside.in_library
        roles = [role for role in FACE_ROLES if role != "person" or self.labelling != "elsewhere"]
        earlier = ("--ignore", "--group", *FACE_ROLES[1:]) if outside.follows_table else ()
        super().__init__(every, options, draft, roles, outside.table, earlier)
        self._follow_flags()
        self._follow_names()
        numbers = {c.name: c for c in self.undescribed("number") if c.number}
        self.points, self.depths = ([], []) if "landmarks" in self.stated else points_in(numbers)
        self.hold(self.points + self.depths)
        if "person" not in self.given and not self.named_as("label"):
            self._join_one_hot()

    def undescribed(self, *kinds: Kind) -> list[Column]:
        found = self.of_kind(*kinds) if kinds else self.free
        return [column for column in found if column.meaning not in DESCRIBING]

    def named_as(self, meaning: str) -> list[Column]:
        # An empty column of labels is a fault; other empty columns are only unused.
        unfit = ("vector", "image") if meaning == "label" else ("vector", "image", "empty")
        return [c for c in self.free if c.meaning == meaning and c.kind not in unfit]

    def names_person(self) -> bool:
        """Whether a flag or a name says which column is the person."""
        hinted = [c for c in self.named_as("maybe_label") if c.is_discrete and c.repeats]
        return bool("person" in self.given or self.named_as("label") or hinted)

    def _follow_flags(self) -> None:
        options = self.options
        if options.labels and "person" not in self.given:
            self.give("person", self.called(options.labels, "--labels")[:1], "--labels")
        before = self.free.copy()
        self.give("group", self.groups, "--group")
        keep = ("label", "split", "camera", "track", "template", "media", "quality")
        self.free = {c: None for c in before if c in self.free or c.meaning in keep}
        named = {c for text in options.features for c in self.called(text, "--features")}
        chosen = [column for column in self.free if column in named]
        if numeric := [column for column in chosen if column.kind in ("number", "vector")]:
            # A pattern such as * is not meant to catch the labels.
            plain = [c for c in numeric if c.meaning not in ("label", "index", *PER_FACE[:-1])]
            self.give("features", plain or numeric, "--features")
        elif chosen:
            is_images = chosen[0].kind in ("file", "image") or chosen[0].meaning == "path"
            self.give("images" if is_images else "features", chosen[:1], "--features")

    def _follow_names(self) -> None:
        numbers = {column.name.lower(): column for column in self.of_kind("number")}
        for side in boxes_in(numbers):
            side.meaning = "box"
        # Beside x, a y is a coordinate, and beside k, an l is one letter of many.
        for before, letter in ("xy", "kl"):
            if before in numbers and letter in numbers and not numbers[before].meaning:
                numbers[letter].meaning = None
        # In what prepare writes, these two repeat without being people.
        for column in self.every if "faces_found" in self.draft.parts else ():
            column.meaning = "description" if column.name in ("source", "face") else column.meaning
        # pandas writes its index first and with no name. One that repeats may be the labels.
        if self.every and not self.every[0].name and self.every[-1].name:
            self.every[0].meaning = "index"
        if "names" not in self.given:
            self._file_names()
        if self.listed and "template" not in self.given and not self.named_as("template"):
            self._listed_templates()
        for column in self.of_kind("text") if not self.named_as("split") else ():
            is_split = column.mostly(split_named) and all(map(split_named, set(column.texts)))
            if is_split and column.distinct > 1 and "split" not in self.given:
                self.give("split", [column], Guess("by its values"))
        for role in PER_FACE:
            named = self.named_as(role) or (self.named_as("track") if role == "camera" else [])
            # IJB-A has MEDIA_ID beside SIGHTING_ID, which stands for it only in later releases.
            named = [column for column in named if role in column.name.lower()] or named
            if role not in self.given and (role in PER_FACE[:-2] or "template" in self.given):
                self.give(role, named[:1], BY_NAME)
        if "names" in self.given and "failure" not in self.given:
            self.give("failure", self.named_as("failure")[:1], BY_NAME)
        listing = [column for column in self.of_kind("vector") if column.meaning == "landmarks"]
        self.give("landmarks", [] if "landmarks" in self.given else listing[:1], BY_NAME)

    def _listed_templates(self) -> None:
        """A column that repeats, and holds what the list of pairs names, is the template."""
        others = [c for c in self.free if c.meaning in (None, "track") and c.forms_groups]
        shares = {c: len(self.listed.intersection(c.texts.tolist())) for c in others}
        found = [c for c in others if shares[c] == max(shares.values()) >= 0.9 * len(self.listed)]
        if len(found) > 1:
            offers = ", or ".join(self.offer("template", column) for column in found)
            raise InputError(f"The pairs could be of {titles(found)}. Say which: {offers}.")
        self.give("template", found, Guess("it holds what the list of pairs names"))

    def _file_names(self) -> None:
        named = self.named_as("path")
        # Labels may be the file name of each person's reference photo.
        files = [c for c in self.of_kind("file") if c.meaning != "label" or c.distinct > len(c) / 2]
        if (images := self.one("images")) and images.kind != "image":
            self.given["names"] = [images]
        elif found := [column for column in named if column in files] or files or named:
            self.give("names", found[:1], BY_NAME if found[0] in named else "image file names")
        else:
            # Paths without an image's extension have folders. A date has only digits.
            folders = re.compile(r"[^\W\d].*[/\\]|[/\\].*[^\W\d]").search
            texts = [c for c in self.undescribed("text") if not could_hide_vector(c)]
            paths = [c for c in texts if all(map(folders, c.examples)) and not c.repeats]
            self.give("names", paths[:1], Guess("paths"))

    def _join_one_hot(self) -> None:
        """Columns of which each row marks exactly one become a column of their names."""
        binary = list(filter(is_binary, self.undescribed("number", "text")))
        by_prefix = defaultdict(list)
        for column in binary:
            by_prefix["".join(words_of(stem_of(column.name))[:1])].append(column)
        for group in (binary, *by_prefix.values()):
            bits = [c.values() if c.kind == "number" else np.isin(c.texts, _TRUE) for c in group]
            if is_one_hot(np.array(bits).T):
                names = np.array([c.name or str(position) for position, c in enumerate(group)])
                marked = Column(group[0].name, pa.chunked_array([names[np.argmax(bits, axis=0)]]))
                marked.title, marked.meaning = f"the 1 among {titles(group)}", None
                self.hold(group)
                self.free[marked] = None
                return


def is_binary(column: Column) -> bool:
    """Whether it holds 0 and 1, or true and false."""
    if column.kind == "number":
        return set(column.values(FIRST_ROWS).tolist()) <= {0, 1}
    return column.kind == "text" and set(map(str.lower, column.examples)) <= {"true", "false"}


def could_hide_vector(column: Column) -> bool:
    """Whether text that is no plain list of numbers holds many, or is bytes written out."""
    text = max(column.examples, key=len, default="")
    is_code = len(text) > max(150, 20 * text.count(" ")) and not re.search(r"://|\w\.\w", text)
    ends_in_numbers = re.search(r"(,-?\d+\.|\d[;|]-?[\d.]*)\d+$", text)
    return bool(is_code or ends_in_numbers or len(re.findall(r"\d\.\d", text)) >= 4)
