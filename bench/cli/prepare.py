"""``prepare``: ordinary photos to aligned crops."""

from collections import Counter
from pathlib import Path

from bench.api.inputs import PrepareInputs
from bench.cli.options import with_inputs
from bench.data.messages import counted, guesses_in, shell_word
from bench.errors import InputError


@with_inputs(PrepareInputs)
def prepare(inputs: PrepareInputs) -> None:
    """Find, align and crop the faces in ordinary photos, ready for --data."""
    from bench.api.preparing import crop_photos
    from bench.cli.terminal import Terminal, plain_console, print_cautions
    from bench.detection.collection import CONTACT_SHEET, MANIFEST

    prepared, out = crop_photos(inputs, Terminal(resumable=True)), Path(inputs.out)
    for guess in guesses_in(prepared.photos.reading):
        print(guess)
    for reason, count in Counter(reason for _, reason in prepared.photos.skipped).items():
        print(f"Passed over {counted(count, 'file')}: {reason}.")
    if prepared.reused:
        print(f"Kept what an earlier run had done for {counted(prepared.reused, 'photo')}.")
    if prepared.removed:
        print(f"Removed {counted(prepared.removed, 'crop')} of photos that are no longer given.")
    print_cautions(plain_console(), prepared.cautions)
    print(f"Check the crops in {out / CONTACT_SHEET}")
    if (found := prepared.manifest.query("faces_found > 0")).empty:
        raise InputError("No face was found. Try another --detector, or give crops to --data.")
    print(f"Then: python -m bench run --data {shell_word(str(out / MANIFEST))}")
    print(f"Found a face in {len(found):,} of {counted(len(prepared.manifest), 'photo')}.")
