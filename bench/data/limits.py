"""The sizes past which input is refused, before it is unpacked."""

from bench.errors import InputError

IMAGE_PIXELS = 64_000_000
IMAGE_FILE_BYTES = 256 * 2**20
ARCHIVE_MEMBERS = 1_000_000
ARCHIVE_BYTES = 8 * 2**30
ARRAY_BYTES = 4 * 2**30
TEXT_BYTES = 2**30
LABEL_CHARACTERS = 1024

USE_NPY = "Save the faces as .npy, which is mapped from disk and has no limit."


def refuse_past(limit: int, size: float, what: str, way_out: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} would take {size / 2**20:,.0f} MiB, past the limit of "
            f"{limit / 2**20:,.0f} MiB. {way_out}"
        )
