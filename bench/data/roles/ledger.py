"""Which columns or variables have a role and why, first those that flags and names state."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from bench.data.faces import PER_FACE, UNUSED, Draft, Labelling
from bench.data.labels import is_one_hot
from bench.data.messages import BY_NAME, Guess, quoted
from bench.data.options import ReadOptions
from bench.data.tables.column import FIRST_ROWS, Column, Kind, titles
from bench.data.vocabulary import boxes_in, points_in, split_named, stem_of, words_of
from bench.errors import InputError, nearest

DESCRIBING = ("box", "description", "score", "same", "quality", "media", "landmarks", "track")
_TRUE = ["true", "True", "TRUE"]


class Roles:
    """Hands out the columns of a table, or the variables that have an entry per face.

    Attributes:
        given: Who has each role: ``person``, ``names``, ``ids``, ``features``, ``images``,
            ``landmarks``, ``failure``, or one of ``PER_FACE``.
        free: Those with no role yet, in their order.
        points: The columns named as coordinates, as x, y, x, y...; and ``depths`` their z.
    """

    def __init__(
        self, every: list[Column], options: ReadOptions, draft: Draft, labelling: Labelling
    ) -> None:
        self.every, self.options, self.draft, self.labelling = every, options, draft, labelling
        self.given: dict[str, list[Column]] = {}
        self.free = dict.fromkeys(every)
        self._follow_flags()
        self._follow_names()
        numbers = {c.name: c for c in self.undescribed("number") if c.number}
        self.points, self.depths = points_in(numbers)
        self.hold(self.points + self.depths)
        if "person" not in self.given and not self.named_as("label"):
            self._join_one_hot()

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

    def _called(self, text: str, flag: str = "") -> list[Column]:
        """Those that a user means by a name, a pattern, a number or a range. A flag needs one."""
        found = [column for column in self.every if column.name == text]
        found = found or [c for c in self.every if fnmatchcase(c.name.lower(), text.lower())]
        # A header of mere numbers counts from 0, and would make "1" mean two columns.
        if span := re.fullmatch(r"([1-9]\d*)(?:-(\d+))?", text):
            found = [c for c in self.every if int(span[1]) <= c.number <= int(span[2] or text)]
        if flag and not found:
            parts = self.draft.parts
            hint = nearest(text, parts) if parts else "Columns are numbered from 1."
            otherwise = ", nor a file" if flag == "--labels" else ""
            raise InputError(f"{flag} {quoted(text)} is no column here{otherwise}. {hint}")
        return found

    def _follow_flags(self) -> None:
        options = self.options
        self.draft.parts += [column.name for column in self.every if column.name]
        for text in options.ignore:
            self.give(UNUSED, found := self._called(text), "--ignore")
            self.draft.heeded |= {f"--ignore {text}"} if found else set()
        if options.labels:
            self.give("person", self._called(options.labels, "--labels")[:1], "--labels")
        if options.group and (found := self._called(options.group)[:1]):
            if found[0].kind in ("vector", "image"):
                raise InputError(f"--group needs one value per face, unlike {found[0].title}.")
            before = self.free.copy()
            self.give("group", found, "--group")
            self.draft.heeded.add("--group")
            if found[0].meaning in ("label", "split", "camera", "track", "template", "media"):
                self.free = before
        named = {c for text in options.features for c in self._called(text, "--features")}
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
        self._file_names()
        for column in self.of_kind("text") if not self.named_as("split") else ():
            is_split = column.mostly(split_named) and all(map(split_named, set(column.texts)))
            if is_split and column.distinct > 1 and "split" not in self.given:
                self.give("split", [column], Guess("by its values"))
        for role in PER_FACE:
            named = self.named_as(role) or (self.named_as("track") if role == "camera" else [])
            if role not in self.given and (role in PER_FACE[:-2] or "template" in self.given):
                self.give(role, named[:1], BY_NAME)
        if "names" in self.given:
            self.give("failure", self.named_as("failure")[:1], BY_NAME)
        listing = [column for column in self.of_kind("vector") if column.meaning == "landmarks"]
        self.give("landmarks", listing[:1], BY_NAME)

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
