"""What a reader has found so far."""

from dataclasses import dataclass, field

import numpy as np

from bench.arrays import Array


@dataclass
class Draft:
    """The fields of ``Faces``, before they are complete and checked.

    Attributes:
        from_matlab: Rows of pixels are expected to list their images column by column.
        source_sizes: Each image's (height, width) before --crop and --resize, once applied.
    """

    samples: Array = field(default_factory=lambda: np.empty((0, 0)))
    labels: Array | None = None
    names: Array | None = None
    columns: dict[str, Array] = field(default_factory=dict)
    landmarks: Array | None = None
    reading: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    from_matlab: bool = False
    source_sizes: Array | None = None

    def keep(self, rows: Array) -> None:
        """Reduce or reorder everything that has an entry per face."""
        if len(self.samples):
            self.samples = self.samples[rows]
        for name in ("labels", "names", "landmarks", "source_sizes"):
            if (values := getattr(self, name)) is not None:
                setattr(self, name, values[rows])
        self.columns = {name: values[rows] for name, values in self.columns.items()}
