"""The manual's custom model and schedule, run from the manual's own text."""

import json
import re
from pathlib import Path

import yaml
from conftest import JOB, ROOT, assert_same_model, read
from event_log import write_log

MODEL, SCHEDULE = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/models.md").read_text(), re.S)


def write_job(*examples):
    job = yaml.safe_load(JOB)
    replaced = {key for example in examples for key in yaml.safe_load(example)}
    rest = yaml.safe_dump({key: value for key, value in job.items() if key not in replaced})
    Path("job.yaml").write_text(rest + "".join(examples))


def test_the_custom_model_learns_alike_on_one_rank_and_three(sd):
    write_job(MODEL)
    sd.train("train.epochs=3", out="learned")
    assert read("learned/results.h5")["eval/auc"][-1] > 0.7
    assert (read("learned/model.h5")["dense/places.weight"] != 1).all()

    sd.train("train.steps=3", out="one")
    sd.train("train.steps=3", out="three", ranks=3)
    assert_same_model("one/model.h5", "three/model.h5", 1e-3)

    printed = sd.run("plan", "job.yaml", "--ranks", 2).stdout
    assert "inline: its weights depend on places.weight" in printed
    assert "3 of 4 lookups hoisted" in printed


def test_the_custom_sequence_model_learns(sd):
    write_log()
    (example,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/recommend.md").read_text(), re.S)
    sd.train(*(f"{key}={json.dumps(value)}" for key, value in yaml.safe_load(example).items()))
    assert read("run/results.h5")["tasks/film/hit@3"].max() > 0.7


def test_the_custom_schedule_gives_the_bits_of_base(sd):
    write_job(MODEL, SCHEDULE)
    sd.train(out="custom", ranks=2)
    sd.train("pipeline.schedule=base", out="base", ranks=2)
    assert_same_model("custom/model.h5", "base/model.h5")
