"""Which columns or variables have a role and why, first those that flags and names state."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal

from bench.data.faces import Draft
from bench.data.messages import Guess, quoted
from bench.data.options import ReadOptions
from bench.data.roles import evidence
from bench.data.roles.evidence import Entries, Kind, flags_for, titles
from bench.data.vocabulary import split_named, split_within
from bench.errors import InputError, nearest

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


def follow_flags(roles: Roles) -> None:
    options = roles.options
    for text in options.ignore:
        roles.give(UNUSED, found := _called(roles, text), "--ignore")
        roles.draft.heeded |= {f"--ignore {text}"} if found else set()
    if options.labels:
        chosen = _required(roles, "--labels", options.labels, ", nor a file")
        roles.give("person", chosen[:1], "--labels")
    roles.draft.parts += [entries.name for entries in roles.every if entries.name]
    if options.group and (found := _called(roles, options.group)[:1]):
        if found[0].kind in ("vector", "image"):
            raise InputError(f"--group needs one value per face, unlike {found[0].title}.")
        before = roles.free.copy()
        roles.give("group", found, "--group")
        roles.draft.heeded.add("--group")
        if found[0].meaning in ("label", "split", "camera", "track", "template", "media"):
            roles.free = before
    named = {e for text in options.features for e in _required(roles, "--features", text)}
    chosen = [entries for entries in roles.free if entries in named]
    if numeric := [entries for entries in chosen if entries.kind in ("number", "vector")]:
        # A pattern such as * is not meant to catch the labels.
        plain = [e for e in numeric if e.meaning not in ("label", "index", *PER_FACE[:-1])]
        roles.give("features", plain or numeric, "--features")
    elif chosen:
        is_images = chosen[0].kind in ("file", "image") or chosen[0].meaning == "path"
        roles.give("images" if is_images else "features", chosen[:1], "--features")


def _called(roles: Roles, text: str) -> list[Entries]:
    """Those that a user means by a name, a glob pattern, a number from 1 or a range."""
    # A header of mere numbers counts from 0, and would make "1" mean two columns.
    if (span := re.fullmatch(r"(\d+)(?:-(\d+))?", text)) and roles.every and roles.every[0].number:
        return [e for e in roles.every if int(span[1]) <= (e.number or 0) <= int(span[2] or text)]
    exact = [entries for entries in roles.every if entries.name == text]
    exact = exact or [e for e in roles.every if not e.number and split_within(e.name)[1] == text]
    return exact or [e for e in roles.every if fnmatchcase(e.name.lower(), text.lower())]


def _required(roles: Roles, flag: str, text: str, otherwise: str = "") -> list[Entries]:
    if found := _called(roles, text):
        return found
    names = [entries.name for entries in roles.every if entries.name]
    hint = nearest(text, names) if names else "Columns are numbered from 1."
    raise InputError(f"{flag} {quoted(text)} is no column here{otherwise}. {hint}")


def follow_names(roles: Roles) -> None:
    for side in evidence.boxes_in(roles.of_kind("number")):
        side.meaning = "box"
    # Beside x, a y is a coordinate, and beside k, an l is one letter of many.
    numbers = {entries.name.lower(): entries for entries in roles.undescribed("number")}
    for before, letter in ("xy", "kl"):
        if before in numbers and letter in numbers and numbers[letter].number:
            numbers[letter].meaning = None
    if (images := roles.one("images")) and images.kind != "image":
        roles.given["names"] = [images]
    else:
        _file_names(roles)
    if not (split := roles.named_as("split")):
        split = [e for e in roles.of_kind("text") if all(map(split_named, e.examples))]
        split = [e for e in split if e.distinct > 1 and all(map(split_named, set(e.texts)))]
    roles.give("split", split[:1], BY_NAME if roles.named_as("split") else Guess("by its values"))
    roles.give("camera", (roles.named_as("camera") or roles.named_as("track"))[:1], BY_NAME)
    for role in ("frame", "group", "template", "media", "quality"):
        if role not in roles.given and (role in PER_FACE[:-2] or "template" in roles.given):
            roles.give(role, roles.named_as(role)[:1], BY_NAME)
    if "names" in roles.given:
        roles.give("failure", roles.named_as("failure")[:1], BY_NAME)
    listing = [entries for entries in roles.of_kind("vector") if entries.meaning == "landmarks"]
    roles.give("landmarks", listing[:1], BY_NAME)


def _file_names(roles: Roles) -> None:
    named = roles.named_as("path")
    # Labels may be the file name of each person's reference photo.
    files = [e for e in roles.of_kind("file") if e.meaning != "label" or e.distinct > len(e) / 2]
    if found := [entries for entries in named if entries in files] or files or named:
        roles.give("names", found[:1], BY_NAME if found[0] in named else "image file names")
    else:
        paths = list(filter(evidence.are_paths, roles.undescribed("text")))
        roles.give("names", paths[:1], Guess("paths"))
