"""Writes the synthetic embeddings, pairs and scores, and a few ORL faces as photos."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import bench

rng = np.random.default_rng(0)
labels = np.repeat(np.arange(120), 3)
names = np.array([f"p{person}_{row % 3}.jpg" for row, person in enumerate(labels)])
group = np.array(["north", "south"])[labels % 2]
people = rng.normal(size=(120, 8))[labels]
models = {
    name: people + rng.normal(0, noise, people.shape) for name, noise in [("a", 0.3), ("b", 0.5)]
}
for name, vectors in models.items():
    np.savez(name, embeddings=vectors.astype("f4"), labels=labels, names=names, group=group)

first = np.tile(np.arange(0, 360, 3), 2)
second = np.append(first[:120] + 1, first[:120] // 30 * 30 + (first[:120] + 4) % 30)
same = (labels[first] == labels[second]).astype(int)
pairs = {"fold": first // 90, "first": names[first], "second": names[second], "same": same}
pd.DataFrame(pairs).to_csv("pairs.csv", index=False)
for name, vectors in models.items():
    distance = np.linalg.norm(vectors[first] - vectors[second], axis=1).round(4)
    distance[:3] = np.nan if name == "b" else distance[:3]
    scores = {"distance": distance, "same": same, "group": group[first]}
    pd.DataFrame(scores).to_csv(f"{name}_scores.csv", index=False)

orl = bench.load("orl")
for row in (0, 4, 6, 20, 21, 26, 40, 41):
    (folder := Path("photos", orl.labels[row])).mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.pad(orl.samples[row], 30, "edge")).save(folder / f"{row}.jpg", quality=70)
Image.new("L", (120, 120), 128).save(folder / "wall.jpg")
