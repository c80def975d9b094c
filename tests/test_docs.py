"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.running.test_photos import scene, searched, write_network  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHELL = "python -m bench "


def blocks(page, *languages):
    pattern = rf"^```({'|'.join(languages)})\n(.*?)^```"
    return re.findall(pattern, page.read_text("utf-8"), re.M | re.S)


def run_line(bench_command, line):
    status, out, errors = bench_command(*shlex.split(line.removeprefix(SHELL), comments=True))
    assert status == 0, (line, errors)
    return out + errors


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python", "console")], ids=lambda p: p.name
)
def test_a_pages_examples_run_in_order_and_print_what_it_shows(page, bench_command, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    namespace, printed = {"__name__": "example"}, ""
    for language, block in blocks(page, "python", "console", "toml"):
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        elif name := re.match(r"# (\S+\.toml)\n", block):
            (tmp_path / name[1]).write_text(block, encoding="utf-8")
        for line in block.replace("\\\n", " ").splitlines() if language == "console" else ():
            if line.startswith(f"$ {SHELL}"):
                printed = run_line(bench_command, line[2:])
            elif not line.startswith("$ "):
                assert line in printed


@pytest.mark.slow
def test_the_readmes_shell_examples_run(bench_command, tmp_path):
    """On stand-ins for the user's files and for `sface`. The two set-up commands are CI's own."""
    rng, labels = np.random.default_rng(0), np.arange(1500) // 2
    names = np.array([f"p{label}_{row % 2 + 1:04}.jpg" for row, label in enumerate(labels)])
    good, poor = (
        rng.normal(size=(750, 32))[labels] + noise * rng.normal(size=(1500, 32))
        for noise in (0.4, 0.8)
    )
    np.savez("arcface.npz", embeddings=good, labels=labels, names=names)
    np.savez("arcface_v2.npz", embeddings=2 * good[::-1], labels=labels[::-1], names=names[::-1])
    table = pd.DataFrame(poor).add_prefix("e").assign(person=labels, file=names)
    table.to_csv("facenet.csv", index=False)
    first, same = np.arange(0, 1200, 2), np.arange(600) % 2
    second = first + 2 - same
    pairs = pd.DataFrame({"a": names[first], "b": names[second], "same": same})
    pairs.to_csv("pairs.txt", sep=" ", index=False, header=False)
    for name, vectors in (("ours", good), ("theirs", poor)):
        scores = (vectors[first] * vectors[second]).sum(axis=1)
        pd.DataFrame({"score": scores, "same": same}).to_csv(f"{name}.csv", index=False)
    looks = rng.integers(40, 216, (203, 7, 7))

    def face(person):
        return np.kron(looks[person] + rng.integers(-30, 30, (7, 7)), np.ones((16, 16)))

    for folder, people in (("photos", range(3, 203)), ("staff", range(2)), ("inbox", range(1, 3))):
        for person in people:
            Path(folder, f"p{person}").mkdir(parents=True)
            for photo in range(2):
                pixels = scene((130, 130), (face(person), 9, 9))
                Image.fromarray(pixels).save(f"{folder}/p{person}/{photo}.png")
    party = scene((130, 260), (face(0), 9, 9), (face(2), 140, 9))
    Image.fromarray(party).save("party.jpg", "PNG")  # JPEG would speckle the black around them

    network = shlex.quote(f"patches_of | {write_network(tmp_path / 'pool.onnx')}")
    text = "".join(block for _, block in blocks(PAGES[0], "sh"))
    lines = text.replace("--rep sface", f"--rep {network} --jobs 1").splitlines()
    printed = [run_line(bench_command, line) for line in lines if line.startswith(SHELL)]
    assert len(printed) > 10
    assert any("Use arcface" in text for text in printed)
    assert pd.read_csv("matches.csv").person.fillna("").tolist() == ["p0", "", "p1", "p1", "", ""]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    def anchors(file):
        headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), (target, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme] == []


@pytest.mark.parametrize("name", ["methods", "api"])
def test_a_generated_page_is_what_the_code_says(name):
    script = [sys.executable, "-X", "utf8", ROOT / "docs" / f"write_{name}.py"]
    generated = subprocess.check_output(script, encoding="utf-8")
    assert (ROOT / "docs" / "reference" / f"{name}.md").read_text("utf-8") == generated
