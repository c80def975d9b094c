"""dlib's detector for images that are expected to show a face at their centre."""

from PIL import Image

from bench.arrays import Array
from bench.detection.detections import Detection, pick
from bench.detection.detectors.dlib_hog import boxes_in, dlib_hog, with_landmarks
from bench.detection.finder import Assumed
from bench.registry import detector

# At this many pixels on the shorter side, the detector sees faces of a third of it or more.
_SEARCHED_SIDE = 220
# Where a face is expected, faint evidence is enough.
_FAINT = -0.5
# Images up to these sides may be tight crops, and hold no face too small for one look.
_CROP_SIDE, _PORTRAIT_SIDE = 150, 250


@detector("portrait", extra=("dlib", "dlib"))
def portrait(photo: Array, always: bool = False, weights: str | None = None) -> list[Detection]:
    """As `dlib`, but content with faint evidence at the centre. The network `dlib` uses it.

    An image of up to 150 pixels in which it sees no face is taken to be a tight crop of one, with a
    warning; with ``always``, an image of any size.
    """
    height, width = photo.shape[:2]
    side = min(height, width)
    left, top = (width - side) / 2, (height - side) / 2
    whole = Detection((left, top, left + side, top + side))
    seen = boxes_in(Image.fromarray(photo), _SEARCHED_SIDE / side, _FAINT)
    central = [face for face in seen if abs(face.centre - whole.centre) < face.side / 2]
    clear = [face for face in seen if (face.score or 0) > 0]
    if side > _PORTRAIT_SIDE:
        clear = dlib_hog(photo, weights=weights)
    faces = [pick(central, "surest", photo.shape)] if central else []
    faces += [f for f in clear if all(abs(f.centre - c.centre) > c.side / 2 for c in faces)]
    if faces or not (photo.any() and (always or max(height, width) <= _CROP_SIDE)):
        return [with_landmarks(photo, face, weights) for face in faces]
    return [Assumed(whole.box, None, with_landmarks(photo, whole, weights).landmarks)]


portrait.files = dlib_hog.files  # type: ignore[attr-defined]
