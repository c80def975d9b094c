"""Photos to crops and embeddings, a batch at a time: each is read, decoded and searched once."""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from bench.arrays import Array, digest
from bench.data.faces import Faces
from bench.data.images.view import FACTS, Crops, View
from bench.data.undecoded import Photo
from bench.detection.cropping import read_rgb
from bench.detection.detections import Detection
from bench.detection.finder import Finder
from bench.messages import about, quoted
from bench.representations.chain import Chain, as_photo
from bench.spec import Spec

UNREADABLE = -1
# A batch ends where a photo's hash says so, which makes it about this large. A photo that is
# added or removed then changes one batch, and the others are still in the cache.
_BATCH_PHOTOS, _BATCH_BYTES, _LONGEST = 32, 2**23, 2
_PHOTOS_IN_MEMORY = 256


class Source(NamedTuple):
    """Where faces come from. ``faces`` takes a photo's row and its pixels."""

    key: str
    faces: Callable[[int, Array], list[Detection]]
    is_thread_safe: bool = True


@dataclass(frozen=True, eq=False)
class Way:
    """One way of looking at the photos, with the networks that take its crops."""

    finder: Finder
    source: Source
    every: bool = False
    networks: dict[str, Chain] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return digest(self.source.key, self.finder.template, self.finder.rule, self.every)


class _Item(NamedTuple):
    row: int
    content: bytes | Array
    checksum: str


class _Cut(NamedTuple):
    """A batch's faces. ``counts`` has the faces of each photo, or UNREADABLE."""

    crops: Array
    facts: Array
    counts: Array
    seconds: float


# For each way: its cut, and each network's features with their seconds.
_Seen = list[tuple[_Cut, dict[str, tuple[Array, float]]]]


@dataclass(frozen=True)
class Looker:
    """With what photos are looked at. None of it changes a result.

    Attributes:
        cache: Keeps each batch, so that work which is stopped goes on where it was.
        identity: A hash of a spec with its code and its models.
        folder: For the crops, if not the system's temporary folder.
    """

    cache: Any = None
    identity: Callable[[Spec], str] = str
    threads: int = 1
    progress: Callable[[int, int, int], None] = lambda done, cached, total: None
    folder: Path | None = None

    def look(self, faces: Faces, ways: list[Way]) -> tuple[list[View], Array, Array]:
        """Each way's view and its count of faces in each photo; and each photo's checksum."""
        few, sides = len(faces) <= _PHOTOS_IN_MEMORY, [way.finder.template.size for way in ways]
        crops: list[Any] = [[] if few else Crops(side, self.folder) for side in sides]
        kept: list[list[tuple[Array, float, dict[str, tuple[Array, float]]]]] = [[] for _ in ways]
        counts, checksums = np.zeros((len(ways), len(faces)), int), np.empty(len(faces), "S32")
        done = cached = 0
        # Decoding sets the filters of warnings, which threads cannot each put back.
        with warnings.catch_warnings(action="ignore"):
            for batch, seen, is_old in self._in_turn(faces, ways):
                rows = np.array([item.row for item in batch])
                checksums[rows] = [item.checksum for item in batch]
                for n, (cut, features) in enumerate(seen):
                    facts, counts[n, rows] = cut.facts.copy(), cut.counts
                    facts["photo"] = rows[facts["photo"]]
                    crops[n].append(cut.crops)
                    kept[n].append((facts, cut.seconds, features))
                done, cached = done + len(batch), cached + len(batch) * is_old
                self.progress(done, cached, len(faces))
        crops = [np.concatenate(own) for own in crops] if few else crops
        return [*map(_view, ways, crops, kept)], counts, checksums

    def _in_turn(self, faces: Faces, ways: list[Way]) -> Iterator[tuple[list[_Item], _Seen, bool]]:
        """Only a few batches are under way at once."""
        keys = [{name: self.identity(c.spec) for name, c in way.networks.items()} for way in ways]
        threads = self.threads if all(way.source.is_thread_safe for way in ways) else 1
        waiting: deque[Future[tuple[list[_Item], _Seen, bool]]] = deque()
        pool = ThreadPoolExecutor(threads)
        try:
            for batch in _batches(faces):
                waiting.append(pool.submit(self._seen, faces, ways, keys, batch))
                if len(waiting) > 2 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _seen(
        self, faces: Faces, ways: list[Way], keys: list[dict[str, str]], batch: list[_Item]
    ) -> tuple[list[_Item], _Seen, bool]:
        """The batch, what each way sees in it, and whether the cache had all of that."""
        points = None if faces.landmarks is None else faces.landmarks[[item.row for item in batch]]
        photos, new = digest(*(item.checksum for item in batch), points), {}

        def stored(key: Any) -> Any:
            return self.cache and self.cache.get("features", digest(photos, key))

        def store(entries: dict[Any, Any]) -> None:
            new.update(entries)
            for key, value in entries.items() if self.cache else ():
                self.cache.put("features", digest(photos, key), value)

        cuts = {way.key: stored(way.key) for way in ways}
        if uncut := {way.key: way for way in ways if cuts[way.key] is None}:
            found = {way.source.key: stored(way.source.key) for way in uncut.values()}
            store(_cut(faces, batch, uncut, found))
        seen: _Seen = []
        for way, networks in zip(ways, keys, strict=True):
            cut, features = cuts[way.key] or new[way.key], {}
            for name, chain in way.networks.items() if len(cut.crops) else ():
                if (entry := stored(key := (way.key, networks[name]))) is None:
                    start = time.perf_counter()
                    values = chain.result(cut.crops, cut.facts["points"])
                    store({key: (entry := (values, time.perf_counter() - start))})
                features[name] = entry
            seen.append((cut, features))
        return batch, seen, not new


def _batches(faces: Faces) -> Iterator[list[_Item]]:
    places = [getattr(one, "place", 0) for one in faces.samples] if faces.are_photos else None
    batch, share = [], 0.0
    for row in range(len(faces)) if places is None else np.argsort(places, kind="stable").tolist():
        if isinstance(content := faces.samples[row], Photo):
            with about(quoted(faces.name_of(row))):
                content = content.content()
        is_file = isinstance(content, bytes)
        checksum = xxhash.xxh3_128_hexdigest(content) if is_file else digest(content)
        batch.append(_Item(row, content, checksum))
        own = max(1 / _BATCH_PHOTOS, (len(content) if is_file else content.nbytes) / _BATCH_BYTES)
        if int(checksum[:4], 16) < own * 16**4 or (share := share + own) >= _LONGEST:
            yield batch
            batch, share = [], 0.0
    yield from [batch] if batch else ()


def _decoded(faces: Faces, batch: list[_Item]) -> Iterator[dict[int, Array]]:
    """The readable photos by their places, several at once: a repeated stage runs faster."""
    photos: dict[int, Array] = {}
    for n, (row, content, _) in enumerate(batch):
        with about(quoted(faces.name_of(row))):
            photo = read_rgb(content) if isinstance(content, bytes) else as_photo(content)
        photos |= {} if photo is None else {n: photo}
        if n == len(batch) - 1 or sum(one.nbytes for one in photos.values()) > _BATCH_BYTES:
            yield photos
            photos = {}


def _cut(
    faces: Faces, batch: list[_Item], ways: dict[str, Way], known: dict[str, Any]
) -> dict[str, Any]:
    """New entries for the cache: each way's cut, and the faces of sources that are not known."""
    fresh = {way.source.key: way.source for way in ways.values() if not known[way.source.key]}
    found: dict[str, list[Any]] = {key: [None] * len(batch) for key in fresh}
    seconds = dict.fromkeys(fresh, 0.0)
    for key in known.keys() - fresh.keys():
        found[key], seconds[key] = known[key]
    pieces: dict[str, list[tuple[Array, Array]]] = {key: [] for key in ways}
    for photos in _decoded(faces, batch):
        for key, source in fresh.items():
            start = time.perf_counter()
            for n, photo in photos.items():
                found[key][n] = source.faces(batch[n].row, photo)
            seconds[key] += time.perf_counter() - start
        for (key, way), (n, photo) in product(ways.items(), photos.items()):
            own = found[way.source.key][n]
            chosen = way.finder.chosen(own, photo, way.every)
            pieces[key] += [way.finder.cut(photo, face, n, len(own)) for face in chosen]
    entries: dict[str, Any] = {key: (found[key], seconds[key]) for key in fresh}
    for key, way in ways.items():
        side, own = way.finder.template.size, pieces[key]
        crops = np.array([crop for crop, _ in own], np.uint8).reshape(-1, side, side, 3)
        counts = np.array([UNREADABLE if f is None else len(f) for f in found[way.source.key]])
        facts = np.array([one for _, one in own], FACTS)
        entries[key] = _Cut(crops, facts, counts, seconds[way.source.key])
    return entries


def _view(way: Way, crops: Any, batches: list[Any]) -> View:
    """In the order of the photos."""
    facts = np.concatenate([own for own, _, _ in batches])
    features, seconds = {}, {"": sum(cost for _, cost, _ in batches) / max(1, len(facts))}
    for name in way.networks if len(facts) else ():
        values, costs = zip(*(own[name] for _, _, own in batches if own), strict=True)
        features[name], seconds[name] = np.concatenate(values), sum(costs) / len(facts)
    order = np.argsort(facts["photo"], kind="stable")
    key = digest(way.key, facts["landmarks"][order])  # the data's own may have been corrected
    return View(key, crops, facts, features, seconds).take(order)
