"""What a task is handed: one split's features under a fitted metric."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Array
from bench.protocols.split import Split
from bench.ranking.ranking import IndexRanking
from bench.ranking.searcher import ExactSearcher, Search, Searcher

# Reports use tasks too, and load neither the readers nor the methods.
if TYPE_CHECKING:
    from bench.data.faces import Faces
    from bench.metrics.features import Features
    from bench.metrics.stages import Stages


@dataclass
class Setup:
    """The features of the rows that the task asked for, and the metric's last steps.

    Attributes:
        examples: What a sampler left for a classifier to learn from, in place of the gallery.
        block: Search for only this part of the queries: (which, of how many).
        threshold: The one that groups share, if the user fixed it.
        folder: Where a searcher may keep what it builds.
        examines: The faces are tested and not just validated on, so their errors are kept.
        notes: Sentences for the report; the steps add theirs as they are used.
        fit_seconds: The part of the task's time that went into fitting.
        index: What an index found, with its size and times, once one has searched.
    """

    faces: Faces
    split: Split
    stages: Stages
    queries: Features
    gallery: Features
    examples: tuple[Features, Array] | None
    seed: int
    block: tuple[int, int]
    memory_mb: int
    threads: int
    threshold: float | None = None
    folder: Path | None = None
    examines: bool = False
    notes: list[str] = field(default_factory=list)
    fit_seconds: float = 0.0
    index: IndexRanking | None = None

    @property
    def searcher(self) -> Searcher:
        from bench.metrics.fitting import build

        step = self.stages.searcher
        return build(step, self.gallery, self.seed) if step else ExactSearcher()

    def pooled(self) -> Setup:
        """With the photos of each template as one face, which has the row of the first of them."""
        from bench.protocols.templates import pool

        faces, split = self.faces, self.split
        query, values = pool(faces, split.query, self.queries.values)
        queries = replace(self.queries, values=values, image_shape=None, warped=None)
        gallery, enrolled = query, queries
        if self.gallery is not self.queries:
            gallery, values = pool(faces, split.gallery, self.gallery.values, split.enrol_mean)
            enrolled = replace(queries, values=values)
        split = replace(split, query=query, gallery=gallery)
        return replace(self, split=split, queries=queries, gallery=enrolled)

    def search(self) -> Search:
        """The queries and the gallery under the metric's distance and re-rankers."""
        from bench.metrics.fitting import space

        rows = (self.split.query, self.split.gallery)
        whole, notes = space(self.stages, self.queries, self.gallery, rows, self.seed, self.threads)
        self.notes += notes
        which, blocks = self.block
        if blocks > 1:
            part = slice(*(len(rows[0]) * n // blocks for n in (which, which + 1)))
            whole = replace(whole, queries=whole.queries[part], query_rows=whole.query_rows[part])
        asking, listed, person = whole.query_rows, whole.gallery_rows, self.faces.person
        search = Search(whole, person[asking], person[listed])
        if self.split.cross_camera:
            camera = np.unique(self.faces.columns["camera"], return_inverse=True)[1]
            search = replace(search, query_cameras=camera[asking], gallery_cameras=camera[listed])
        return replace(search, memory_mb=self.memory_mb, threads=self.threads, folder=self.folder)
