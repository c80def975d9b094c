"""Runs of simulated faces, made without the runner."""

import numpy as np

from bench.metrics.fixed.vectors import L2
from bench.metrics.space import Space
from bench.protocols.divisions import leave_one_out
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from bench.results.manifest import Cell, DataRecord, Manifest, ProtocolRecord, SplitRecord, Trial
from bench.results.run import Run
from tests.statistics.simulation import World
from tests.tasks.stored import pair_arrays

FACES = World(noise=0.7).draw(np.random.default_rng(0))


def blurred(amount, faces=FACES):
    return faces.samples + amount * np.random.default_rng(1).normal(size=faces.samples.shape)


def _arrays(features, person, split):
    queries = features[split.query]
    gallery = queries if split.query is split.gallery else features[split.gallery]
    inputs = (
        Space(L2(), queries, gallery, split.query, split.gallery),
        person[split.query],
        person[split.gallery],
    )
    pairs = pair_arrays(*inputs) if split.task == "verification" else {}
    return {"queries": split.query, **vars(rank(Search(*inputs))), **pairs}


def run_of(cells, faces=FACES, protocol=leave_one_out, spec="protocol", trial=None, **manifest):
    """``cells`` maps a name to features, to a task with its arrays, or to a reason for failing."""
    splits, records, arrays = protocol(faces), [], {}
    times = {"feature_seconds": 1, "fit_seconds": 2, "query_seconds": 3, **(trial or {})}
    for index, (name, made) in enumerate(cells.items()):
        task, found = splits[0].task, []
        if isinstance(made, tuple):
            task, *found = made
        elif not isinstance(made, str):
            found = [_arrays(made, faces.person, split) for split in splits]
        arrays |= {(index, number): one for number, one in enumerate(found)}
        records.append(
            Cell(
                task=task,
                protocol=spec,
                representation=name,
                metric="l2",
                status="ok" if found else "failed",
                reason="" if found else made,
                trials=[
                    Trial(split=n, seed=0, feature_size=16, **times) for n in range(len(found))
                ],
            )
        )
    sizes = dict.fromkeys(("train", "train_people", "queries", "query_people", "gallery"), 0)
    stored = [
        SplitRecord(fingerprint=split.fingerprint, searched=len(split.gallery), **sizes)
        for split in splits
    ]
    fields = {
        **{"created": "", "command": "", "seed": 0, "seconds": 0, "title": ""},
        **{"experiments": [], "versions": {}, "hardware": {}, "cells": records},
        "protocols": [ProtocolRecord(spec=spec, description="", splits=stored)],
        "data": DataRecord(
            name=faces.name,
            fingerprint=faces.fingerprint,
            faces=len(faces),
            people=len(faces.people),
            shape=faces.samples.shape[1:],
            warnings=list(faces.warnings),
        ),
    }
    about = {"people": faces.people, "person": faces.person, **faces.columns}
    return Run(Manifest(**fields | manifest), about, arrays)
