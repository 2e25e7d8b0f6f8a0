"""The Python package, installed by pip, on the program's own results."""

import base64
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import JOB, ROOT, read
from event_log import write_log

for module in ("pandas", "matplotlib", "pip", "wheel"):
    pytest.importorskip(module)

AWKWARD = "<b>商品 & $x^{$"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    source = shutil.copytree(ROOT / "apps/report", folder / "source")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "install", *options, "--target", folder / "site", source]
    subprocess.run(pip, check=True)
    sys.path.insert(0, str(folder / "site"))
    return folder / "site"


def report(package, *arguments, status=0):
    done = subprocess.run(
        [package / "bin/sparsedist-report", *arguments],
        env=os.environ | {"PYTHONPATH": str(package)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done.stderr


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.images, self.text = set(), {}, ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.images[dict(attributes)["alt"]] = dict(attributes)["src"]

    def handle_data(self, data):
        self.text += data


def write_two_runs(sd, package):
    table = f'"{AWKWARD}": {{columns: [user], prune: {{keep_rows: 8, every: 4}}}}'
    Path("job.yaml").write_text(re.sub(r"user: \{.*\}", lambda _: table, JOB))
    sd.train("train.eval_every=5", out="<script>", ranks=2)
    sd.train("train.steps=0", out="untrained")
    report(package, "<script>/results.h5", "untrained", "--out", "report.html")


def assert_is_whole(text):
    page = Page(text)
    assert not page.tags & {"script", "b", "link"}
    for words in (AWKWARD, "<script>", "untrained", "Stragglers", "Plan"):
        assert words in page.text
    figures = {"Training loss", "AUC", "Rows evicted", "Work, and waits that no work covered"}
    assert figures <= page.images.keys()
    for source in page.images.values():
        svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
        assert ElementTree.fromstring(svg).tag.endswith("svg")


def test_frames_hold_what_the_file_does(sd, package):
    from sparsedist_report import load

    sd.train("train.steps=4", ranks=2)
    sd.resume(ranks=2)
    results, stored = load("run"), read("run/results.h5")
    assert results.steps["loss"].tolist() == stored["steps/loss"].tolist()
    assert results.evaluations["auc"].tolist() == stored["eval/auc"].tolist()
    assert results.step_seconds.columns.tolist() == [5, 6, 7, 8, 9, 10]
    assert results.phase_seconds["dense_forward"].gt(0).tolist() == [True, True]
    assert results.attributes["status"] == "done"
    assert results.events_named("save")["path"].str.endswith("model.h5").all()


def test_the_page_is_whole_and_keeps_names_as_text(sd, package):
    write_two_runs(sd, package)
    assert_is_whole(Path("report.html").read_text())
    sd.run("eval", "untrained/model.h5", "--out", "evaluated")
    sd.train("data.cache=job.yaml/cache", out="failed", status=1)
    report(package, "evaluated", "failed")
    assert "Failed: " in Page(Path("report.html").read_text()).text


def test_retrieval_stands_beside_its_baseline(sd, package):
    write_log()
    sd.train("metrics.segments=country", "train.epochs=2")
    report(package, "run")
    page = Page(Path("report.html").read_text())
    assert {"film: NDCG@3", "film: Hit rate@10", "NDCG@3 by country"} <= page.images.keys()
    assert "Recall@10 of popular items" in page.text


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_loads_the_page(sd, package):
    write_two_runs(sd, package)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--user-data-dir=profile", "--enable-logging=stderr", "--dump-dom"]
    browser = ["chromium", *options, Path("report.html").absolute().as_uri()]
    done = subprocess.run(browser, capture_output=True, text=True, timeout=120, check=True)
    assert_is_whole(done.stdout)
    assert "CONSOLE" not in done.stderr


def test_a_wrong_file_is_named_and_nothing_is_lost(sd, package):
    sd.train()
    before = Path("run/model.h5").read_bytes()
    assert "run/model.h5: not a results file" in report(package, "run/model.h5", status=2)
    assert "clicks.csv: cannot be read" in report(package, "clicks.csv", status=2)
    assert "nowhere.h5: no such file" in report(package, "nowhere.h5", status=2)
    for precious in ("run/model.h5", "clicks.csv"):
        assert "would replace" in report(package, "run", "--out", precious, status=2)
    assert Path("run/model.h5").read_bytes() == before
    assert not Path("report.html").exists()
