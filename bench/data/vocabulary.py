"""What the name of a column, a variable or a folder says about its content."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

_SPLITS = {
    "train": "train training trn tr bounding_box_train",
    "validation": "validation valid val dev",
    "query": "query queries probe probes",
    "gallery": "gallery bounding_box_test enrol enroll enrolment enrollment",
    "test": "test testing tst te",
    "distractor": "distractor distractors",
}
_MEANINGS = {
    "label": "label labels identity identities identity_id person persons people person_id "
    "person_name subject subjects subject_id subject_name class classes class_id class_name "
    "class_label target targets pid pids gnd who individual",
    # These also name row numbers, photos and coordinates, so their values must repeat.
    "maybe_label": "name names id ids y l",
    "path": "path paths file files filename filenames file_name file_names filepath file_path "
    "file_paths filelist image img photo image_path image_paths img_path img_paths image_file "
    "image_name image_names img_name img_names",
    "index": "index idx row row_id row_number level_0 no nr image_id image_ids img_id img_ids "
    "photo_id sample sample_id uid uuid",
    "split": "split splits set subset partition usage",
    "camera": "camera cameras cam cams camera_id camera_ids cam_id cam_ids",
    "track": "track tracks track_id tracklet tracklet_id video video_id",
    "frame": "frame frames frame_id frame_number frame_num frame_no frame_index frame_idx",
    "group": "group groups group_id",
    "template": "template templates template_id template_ids tid tids",
    "media": "media medium medias media_id media_ids sighting_id mid mids",
    "quality": "quality qualities quality_score face_quality faceness faceness_score",
    "landmarks": "landmarks landmark keypoints kps kpss",
    "features": "embedding embeddings emb embs feature features feat feats vector vectors "
    "encoding encodings normed_embedding face_encoding face_embedding descriptor descriptors "
    "representation",
    "failure": "failure",
    "same": "same is_same same_person match is_match genuine is_genuine mated target_type",
    "score": "score scores similarity sim cosine distance dist distances dists distmat "
    "similarities",
}
# Words that describe a photo or the one in it, without saying who that is.
_DESCRIPTION = re.compile(
    r"(age|gender|sex|race|ethnicity|skin(tone)?|emotion|expression|glasses|mask(ed)?|pose|yaw|"
    r"pitch|roll|lighting|illumination|session|date|time|timestamp|year|fold|model|detector|"
    r"(face|det|detection|detector)?(conf|confidence|score|prob|probability)|threshold|"
    r"landmark[23]d\d+|facesfound|(n|num)faces|facecount|"
    r"(img|image)(w|h|width|height)|filesize)s?"
)
_BOX = re.compile(r"b?box(es)?|rect|roi|facialarea|face_?locations?")
# Folders for an occasion, a share of the files, a view or a kind of people.
_OCCASION = re.compile(
    r"(session|day|part|batch|fold|set|shard|chunk)(\d+|[a-d])|(19|20)\d\d[01]\d[0-3]\d|"
    r"(fe)?males?|(wo)?men|(un)?masked|frontal|profile|vis|nir|african|asian|caucasian|indian|"
    r"anger|angry|contempt|disgust(ed)?|fear(ful)?|happy|happiness|neutral|sad(ness)?|surprised?"
)
_FILLERS = {"image", "images", "img", "imgs", "set", "data", "faces", "photos", "crops", "all"}
# Re-identification code writes qf, ql and qc for the queries' features, labels and cameras.
_ABBREVIATED = re.compile(r"([qg])(?:([flc])|_?(feat\w*|p?ids?|labels?|cam\w*|paths?|names?))")
_COORDINATE = re.compile(r"(.*?)(?:^|[\W_]|(?<=\d)|(?<=[a-z])(?=[XYZ]))([xyzXYZ])[\W_]?(\d*)")
_BOXES = (
    "x y w h",
    "x y width height",
    "left top right bottom",
    "left top width height",
    "xmin ymin xmax ymax",
)

IMAGE_SUFFIX = re.compile(
    r"\.(jpe?g|jfif|jp2|png|gif|bmp|tiff?|webp|avif|hei[cf]|p[bgpn]m|pcx|tga|ras)$", re.IGNORECASE
)
_OTHER_SUFFIX = re.compile(r"\.(np[yz]|mp4|avi|mov|mkv|wav|flac|m4a)$", re.IGNORECASE)
NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "\\n", "none", "-", "?", "inf", "-inf"}
MISSING |= {"#div/0!", "#value!", "#num!", "#ref!", "#name?"}
# What a cell says of a pair: yes or no, or in a word that it is of one person or of two.
_YES, _NO = "true t yes y wahr vrai", "false f no n falsch faux"
_SAME = "same match matched genuine mated mate positive pos target tgt client intra"
_DIFFERENT = (
    "different diff mismatch mismatched nonmatch nomatch notsame impostor imposter imp "
    "nonmated nonmate negative neg nontarget inter"
)
ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
KINDS = dict.fromkeys(_SAME.split(), True) | dict.fromkeys(_DIFFERENT.split(), False)
_SIDE = re.compile(
    r"(name|im(g|age)|file(name)?|path|photo|face|id|person|template|sample|utt|[pst])[12abxy]"
    r"|left|right|first|second|a|b|probe|reference|query|gallery|enroll?(ment)?(id)?|test(id)?"
)


def _by_word(table: dict[str, str]) -> dict[str, str]:
    return {word.replace("_", ""): key for key, words in table.items() for word in words.split()}


_SPLIT_OF, _MEANING_OF = _by_word(_SPLITS), _by_word(_MEANINGS)
SPLITS = tuple(_SPLITS)


def squashed(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def bare_path(name: str) -> str:
    """With forward slashes, and without the extension of a photo, a recording or its vector."""
    return IMAGE_SUFFIX.sub("", _OTHER_SUFFIX.sub("", name)).replace("\\", "/")


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def meaning_of(name: str) -> str | None:
    """A key of ``_MEANINGS``, ``box`` or ``description``; None for a name that says nothing."""
    plain = squashed(name)
    if re.fullmatch(r"unnamed\d+|indexlevel\d+", plain):
        return "index"
    if plain in _MEANING_OF:
        return _MEANING_OF[plain]
    if any(_BOX.fullmatch(word.rstrip("0123456789")) for word in (plain, *words_of(name))):
        return "box"
    return "description" if _DESCRIPTION.fullmatch(plain) else None


def meaning_within(name: str) -> str | None:
    """What a variable's name says, whatever struct and split it belongs to."""
    return meaning_of(split_within(name.rpartition(".")[2])[1])


def names_side(name: str) -> bool:
    """Whether a column is named as one face of a pair."""
    return bool(_SIDE.fullmatch(squashed(name)))


def stem_of(name: str) -> str:
    """What the names of a numbered series share."""
    return re.sub(r"\d+", "0", name).lower()


def boxes_in(by_name: dict[str, Any]) -> list[Any]:
    """Those that are named as the four sides of a rectangle, after any one prefix."""
    plain, found = {squashed(name): column for name, column in by_name.items()}, []
    for sides in map(str.split, _BOXES):
        for prefix in (name.removesuffix(sides[0]) for name in plain if name.endswith(sides[0])):
            if all(prefix + side in plain for side in sides):
                found += [plain[prefix + side] for side in sides]
    return found


def points_in(by_name: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """Pairs such as nose_x, nose_y or x1, y1, as x, y, x, y...; and the z of any of them."""
    axes: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, column in by_name.items():
        match = _COORDINATE.fullmatch(name)
        if match and not re.search("box|crop|rect|min|max", match[1], re.IGNORECASE):
            axes[squashed(match[1] + match[3])][match[2].lower()] = column
    points = [point for point in axes.values() if {"x", "y"} <= point.keys()]
    # Among x1 to x100, a y1 and a y2 make no points.
    if len(points) < max(2, len(axes) / 2):
        return [], []
    return [p[axis] for p in points for axis in "xy"], [p["z"] for p in points if "z" in p]


def folder_meaning(folders: Collection[str]) -> str | None:
    """``camera`` or ``description`` if all the folders of one level are named so."""
    plain = [squashed(folder) for folder in folders]
    if all(re.fullmatch(r"cam(era)?(\d+|[a-h])", folder) for folder in plain):
        return "camera"
    return "description" if all(map(_OCCASION.fullmatch, plain)) else None


def split_named(name: str) -> str | None:
    return _SPLIT_OF.get(squashed(name))


def splits_of_folders(folders: Collection[str]) -> dict[str, str | None]:
    """The split of each, past words that say nothing: image_query, or lfw_train and lfw_test."""
    words = {folder: words_of(folder) for folder in folders}
    idle = _FILLERS | set.intersection(*map(set, words.values()))
    return {
        folder: split_named(folder) or split_named("".join(w for w in own if w not in idle))
        for folder, own in words.items()
    }


def split_within(name: str) -> tuple[str | None, str]:
    """The split that a variable's name mentions, and the rest: X_train gives (train, X)."""
    if short := _ABBREVIATED.fullmatch(name.lower()):
        rest = short[3] or {"f": "features", "l": "labels", "c": "camera"}[short[2]]
        return "query" if short[1] == "q" else "gallery", rest
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|^[XxYy](?=t|val)|(?<=[a-z]{3})(?=[xy]$)", r"\g<0> ", name)
    words = re.split(r"[\W_]+", spaced)
    for position, word in enumerate(words):
        if split := split_named(word):
            return split, "_".join(words[:position] + words[position + 1 :])
    if found := re.search("train|test|query|gallery", name, re.IGNORECASE):
        return found[0].lower(), name.replace(found[0], "")
    return None, name
