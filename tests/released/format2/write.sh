#!/usr/bin/env bash
# Wrote the other files of this folder, with the second release (commit dfa647c) installed.
# They are evidence of that release: never write them again with a later one.
set -euo pipefail
run() { python -m bench run --no-cache --jobs 1 --no-thumbnails "$@"; }
python inputs.py
python -m bench prepare photos --out prepared --size 32 --jobs 1
run --embeddings a.npz --embeddings b.npz --metric l2 --metric lda --margin 0.05 \
    --protocol disjoint --protocol verification --protocol open_set --out runs/models
run --embeddings a.npz --embeddings b.npz --pairs pairs.csv --metric cosine --out runs/pairs
run --scores a_scores.csv --scores b_scores.csv --group group --out runs/scores
run --data a.npz --data b.npz --protocol leave_one_out --metric cosine \
    --metric "quantize(bits=4) | cosine" --out runs/datasets
python -m bench run --no-cache --jobs 1 --data prepared/manifest.csv --rep equalize --metric l1 \
    --protocol leave_one_out --out runs/prepared
calibrate() { python -m bench calibrate --no-cache --data a.npz "$@"; }
calibrate --metric wccn --fmr 0.01 --out calibrations/pair
calibrate --metric l2 --gallery-size 50 --fpir 0.2 --out calibrations/gallery
python pipelines.py
rm runs/*/report.html calibrations/*/calibration.html
python ../test_signatures.py > signatures.json
