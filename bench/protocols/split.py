"""One division of the faces into what is learned from and what is scored."""

import functools
from dataclasses import dataclass

from bench.arrays import Array, digest


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of a set of faces, each array ascending. A protocol returns a list of these.

    Attributes:
        train: What fits may see.
        query: What is scored. A face that is also in the gallery is never matched with itself.
        gallery: What queries are compared with.
        validation: Faces set aside for tuning, when the protocol names them.
        task: What is asked of the distances: ``retrieval``, ``verification`` or ``open_set``.
        cross_camera: A person's photos from the query's own camera or track are left out.
        misalignment: The largest random rotation (degrees) and shift (pixels) of the test faces.
        enrol_mean: The gallery holds one vector for each person: the mean of their photos.
        degradation: The kind and strength by which the queries' images, and no others, are spoilt.
    """

    train: Array
    query: Array
    gallery: Array
    validation: Array | None = None
    task: str = "retrieval"
    cross_camera: bool = False
    misalignment: tuple[float, float] = (0.0, 0.0)
    enrol_mean: bool = False
    degradation: tuple[str, float] | None = None

    @functools.cached_property
    def fingerprint(self) -> str:
        rows = (self.train, self.query, self.gallery, self.validation)
        portable = [None if part is None else part.astype("<i8") for part in rows]
        # Only where they are used, so that stored runs without them can still be compared.
        options = [option for option in ("mean" * self.enrol_mean, self.degradation) if option]
        return digest(*portable, self.task, self.cross_camera, self.misalignment, *options)
