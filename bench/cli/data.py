"""``inspect`` and ``prepare``: getting the data ready."""

from pathlib import Path

from bench.api.inputs import InspectInputs, PrepareInputs
from bench.cli.options import with_inputs
from bench.cli.terminal import Terminal, print_cautions, say
from bench.errors import InputError
from bench.messages import counted, shell_word


@with_inputs(InspectInputs)
def inspect(inputs: InspectInputs) -> None:
    """Show what the data holds and how it is read, and draw a contact sheet. Default: orl."""
    from bench.api.inspecting import describe

    headline, sections, sheet = describe(inputs, Path("reports"))
    say(headline, style="bold")
    for title, lines in sections.items():
        say("", title, style="bold")
        say(*(f"  {line}" for line in lines))
    say("", f"Contact sheet: {sheet}" if sheet else "Vectors have no contact sheet.")


@with_inputs(PrepareInputs)
def prepare(inputs: PrepareInputs) -> None:
    """Find, align and crop the faces in ordinary photos, ready for --data."""
    from bench.api.preparing import crop_photos
    from bench.detection.collection import CONTACT_SHEET, MANIFEST

    manifest, notes, cautions = crop_photos(inputs, Terminal(resumable=True))
    say(*notes)
    print_cautions(cautions)
    say(f"Check the crops in {inputs.out / CONTACT_SHEET}")
    if (found := manifest.query("faces_found > 0")).empty:
        raise InputError("No face was found. Try another --detector, or give crops to --data.")
    data = shell_word(str(inputs.out / MANIFEST))
    if "person" not in found:
        say(f"To group the faces by person: python -m bench cluster {data}")
        more = " --labels FILE (or --pairs FILE)"
    else:
        more = " --skip-incomplete" * bool((found.person == "").any())
    say(f"Then: python -m bench run --data {data}{more}")
    faces = counted(len(found), "face") if "face" in found else "a face"
    photos = counted(manifest.source.nunique(), "photo")
    say(f"Found {faces} in {found.source.nunique():,} of {photos}.")
