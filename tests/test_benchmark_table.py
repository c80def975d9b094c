import json

from tests.benchmarks.table import markdown


def test_a_miss_is_bold_and_is_not_rounded_away(tmp_path):
    targets = [
        {"value": 3.001, "unit": "× the product", "at_most": 3},
        {"value": 1490.4, "unit": " MB", "at_most": 1500},
    ]
    info = {"work": "`a | b`", "targets": targets}
    run = {
        "benchmarks": [{"group": "Ranking", "stats": {"min": 0.404}, "extra_info": info}],
        "machine_info": {"cpu": {"brand_raw": "AMD EPYC"}, "python_version": "3.11"},
        "whole": {"threads": 2, "targets": [], "unmeasured": ["`test_x`: no data"]},
    }
    (tmp_path / "run.json").write_text(json.dumps(run))
    lines = markdown(tmp_path / "run.json").splitlines()
    assert r"| `a \| b` | 0.4 s | **3.001× the product (≤ 3)**; 1,490 MB (≤ 1,500) |" in lines
    assert lines[-1] == "- `test_x`: no data"
