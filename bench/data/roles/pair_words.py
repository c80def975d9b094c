"""What the name of a column says in a table that has a pair in each row."""

import re
from collections import defaultdict
from collections.abc import Iterable

from bench.data.tables.column import Column
from bench.data.vocabulary import meaning_of, squashed, words_of

_SIDES = "probe reference ref bio enrol enroll enrolment enrollment gallery query test model "
_SIDES += "left right first second other one two source target a b x y l r 0 1 2"
_CLAIMS = re.compile(r"claim(ed)?|real|true|actual")
_OF_SIDE = {
    "people": r"subject|subj|person|identity|individual|speaker|spk|client|user|pid|label|class",
    "pair": r"(im(g|age)|face|photo|pic)?(file|path|filepath)?|template|tid|video|sample|key|utt|"
    r"utterance|segment|row|index|idx",
}
_FILLERS = r"is|are|of|pair|trial|person|identity|id|subject|speaker|face|original|corrected|flag"
# In the order in which they are tried.
_FLAGS = {
    "decision": r"verified|verdict|pred(ict(ed|ion))?|accept(ed)?|rejected|recogni[sz]ed|system",
    "different": r"diff(erent)?|impost[eo]r|mismatch|non(match|mated|target)",
    "same": r"same|genuine|mated?|labels?|target|y|true|ground|truth|gt|actual|expected",
    "vague": r"match(ed)?|decision|result|class|type|answer|flag",
}
_FOLD = re.compile(r"(cv|k)?(folds?|split|set)(id|no|num|number|index)?")
_ATTACK = re.compile(r"(is)?(attack|spoof|pai)(type|id|species)?")
_DISTANCE = re.compile(r"dist|dissim|euclid|manhattan|hamming|\bl[12]\b")
_SIMILARITY = re.compile(r"similar|\b(cos(ine)?)?sim\b|\bllr\b")
_SCORE = re.compile(rf"score|\bcos(ine)?\b|{_DISTANCE.pattern}|{_SIMILARITY.pattern}")
_NO_SCORE = re.compile(
    r"quality|\bdet(ect\w*)?\b|faceness|liveness|blur|sharp|thresh|\btime|\b(eyes?|age|yaw|pitch|roll)\b|"
    r"\b(probe|ref|reference|gallery|query)\b"
)

_BOB = {"bio_ref_reference_id", "probe_reference_id"}


def sides_by_name(columns: Iterable[Column]) -> dict[str, list[Column]]:
    """Two columns whose names differ only in the side, such as probe_subject and ref_subject.

    They name the ``people``, the faces of the ``pair`` or ``either``, or are a ``description``.
    """
    by_rest = defaultdict(list)
    for column in (column for column in columns if not column.is_nameless):
        words = re.findall(r"\d+|[^\d ]+", " ".join(words_of(column.name)))
        is_claim = any(map(_CLAIMS.fullmatch, words))
        rest = "".join(word for word in words if word not in _SIDES.split())
        by_rest["person" if is_claim else re.sub(r"(ids?|names?)$", "", rest)].append(column)
    found: dict[str, list[Column]] = {}
    for rest, both in sorted(by_rest.items(), key=lambda item: item[0] in ("label", "class", "")):
        kinds = (k for k, pattern in _OF_SIDE.items() if rest and re.fullmatch(pattern, rest))
        kind = next(kinds, "either" if len(rest) < 2 else "description")
        kind = "people" if {column.name for column in both} == _BOB else kind
        if len(both) == 2 and (kind not in found or kind == "description"):
            found.setdefault(kind, []).extend(both)
    return found


def flag_meaning(name: str) -> str | None:
    """``same``, ``different``, ``decision``, ``vague`` (maybe a decision) or ``description``."""
    plain, known = squashed(name), "|".join((_FILLERS, *_FLAGS.values()))
    if re.fullmatch(f"({known})+", plain):
        found = (
            k
            for k, words in _FLAGS.items()
            if re.fullmatch(f"({known})*({words})({known})*", plain)
        )
        return next(found, None)
    words = [] if name.isdecimal() else words_of(name)
    if any(re.fullmatch(_FLAGS["decision"], word) for word in words):
        return "decision"
    # Such as same_camera, or probe_glasses.
    describes = any(
        meaning_of(w) in ("description", "camera") or w in _SIDES.split() for w in words
    )
    return "description" if describes else None


def names_fold(name: str) -> bool:
    return bool(_FOLD.fullmatch(squashed(name)))


def names_attack(name: str) -> bool:
    return bool(_ATTACK.fullmatch("".join(w for w in words_of(name) if w not in _SIDES.split())))


def names_score(name: str) -> bool | None:
    """False for another measurement, such as a photo's quality; None if the name does not say."""
    spaced = " ".join(words_of(name))
    if _NO_SCORE.search(spaced) and not _SIMILARITY.search(spaced):
        return False
    return True if _SCORE.search(spaced) else None


def names_distance(name: str) -> bool | None:
    """False for a similarity; None if the name does not say."""
    spaced = " ".join(words_of(name))
    is_similarity = _SIMILARITY.search(spaced) and "dissim" not in spaced
    return False if is_similarity else True if _DISTANCE.search(spaced) else None
