"""The ways in which work stops on purpose, and what a user is told to beware of."""

import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user's file, spec or option cannot be used. The message names the cause, in one line."""


class StorageError(InputError):
    """The disk is full or refuses a write. This stops the run: all else would fail too."""


class UndefinedError(Exception):
    """A method is not defined for this data, so it is skipped. The message is the reason."""


class Caution(UserWarning):
    """Something that only the user can judge before trusting a result."""

    @staticmethod
    def issue(cautions: Iterable["Caution"]) -> None:
        """As warnings from the user's own line."""
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("bench."):
            frame, level = frame.f_back, level + 1
        for caution in cautions:
            warnings.warn(caution, stacklevel=level)


class LeakCaution(Caution):
    """Test faces have reached a fit, so scores are too high."""


class DataCaution(Caution):
    """The data may be mislabelled, misread or incomplete."""


class SampleCaution(Caution):
    """There are too few people, pairs or errors to settle something."""


class SelectionCaution(Caution):
    """A winner is measured on the faces that chose it, which flatters it."""


class MethodCaution(Caution):
    """A pipeline failed, or was scored in a way that changes what its score means."""


def nearest(word: str, valid: Iterable[str]) -> str:
    """The sentence that points from a mistyped word to the closest valid one."""
    matches = get_close_matches(word.lower(), list(valid), n=1, cutoff=0)
    return f"Did you mean '{matches[0]}'?" if matches else "It takes none."
