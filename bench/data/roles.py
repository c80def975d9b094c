"""What the name of a column, a variable or a folder says about its content."""

import re

_SPLITS = {
    "train": "train training trn tr bounding_box_train",
    "validation": "validation valid val dev",
    "query": "query queries probe probes",
    "gallery": "gallery bounding_box_test",
    "test": "test testing tst te",
    "distractor": "distractor distractors",
}
_ROLES = {
    "label": "label labels identity identities identity_id person persons people person_id "
    "person_name subject subjects subject_id subject_name class classes class_id class_name "
    "class_label target targets pid pids gnd who individual",
    # These also name row numbers, photos and coordinates, so their values must repeat.
    "maybe_label": "name names id ids y l",
    "path": "path paths file files filename filenames file_name file_names filepath file_path "
    "filelist image img photo image_path img_path image_file image_name img_name",
    "index": "index idx row row_id row_number level_0 no nr image_id img_id photo_id face_id "
    "sample sample_id",
    "split": "split splits set subset partition usage",
    "camera": "camera cameras cam cams camera_id camera_ids cam_id cam_ids",
    "track": "track tracks track_id tracklet tracklet_id video video_id",
    "frame": "frame frames frame_id frame_number frame_no frame_index frame_idx",
    "group": "group groups group_id",
    "landmarks": "landmarks landmark keypoints kps",
}
IMAGE_SUFFIX = re.compile(
    r"\.(jpe?g|jfif|jp2|png|gif|bmp|tiff?|webp|avif|hei[cf]|p[bgpn]m|pcx|tga|ras)$", re.IGNORECASE
)


def _by_word(table: dict[str, str]) -> dict[str, str]:
    return {word.replace("_", ""): key for key, words in table.items() for word in words.split()}


_SPLIT_OF, _ROLE_OF = _by_word(_SPLITS), _by_word(_ROLES)
SPLITS = tuple(_SPLITS)


def squashed(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def role_of(name: str) -> str | None:
    plain = squashed(name)
    return "index" if re.fullmatch(r"unnamed\d+|indexlevel\d+", plain) else _ROLE_OF.get(plain)


def split_named(name: str) -> str | None:
    return _SPLIT_OF.get(squashed(name))


def split_within(name: str) -> tuple[str | None, str]:
    """The split that a variable's name mentions, and the rest: X_train gives (train, X)."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|^[XxYy](?=t|val)|(?<=[a-z]{3})(?=[xy]$)", r"\g<0> ", name)
    words = re.split(r"[\W_]+", spaced)
    for position, word in enumerate(words):
        if split := split_named(word):
            return split, "_".join(words[:position] + words[position + 1 :])
    if found := re.search("train|test|query|gallery", name, re.IGNORECASE):
        return found[0].lower(), name.replace(found[0], "")
    return None, name
