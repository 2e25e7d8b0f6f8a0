"""`train.refit`: the holdout finds the length, and all rows give the model."""

import shutil
from pathlib import Path

import numpy as np
import yaml
from conftest import assert_same_model, only_message, read

REFIT = ["train.refit=true", "train.epochs=6", "model.batch_norm=true", "model.wide=true"]


def logits(sd, folder):
    sd.run("predict", f"{folder}/model.h5", "clicks.csv", "--out", "scores.h5")
    scores = read("scores.h5")["prediction"].astype(float)
    return np.log(scores / (1 - scores))


def test_the_model_is_a_plain_run_of_the_best_length_on_all_rows(sd):
    sd.train(*REFIT, ranks=2)
    best = read("run/results.h5")["@best_step"]
    assert read("run/trial.h5")["progress/steps"] == best
    sd.train(*REFIT, "data.holdout=0", f"train.steps={best * 13 // 10}", out="all", ranks=2)
    assert_same_model("run/model.h5", "all/model.h5")
    line = yaml.safe_load(read("run/model.h5")["job"])["model"]["calibration"]["prediction"]
    tempered, plain = (logits(sd, folder) for folder in ("run", "all"))
    assert line["slope"] != 1
    np.testing.assert_allclose(tempered, line["slope"] * plain + line["shift"], atol=1e-4)
    assert not Path("run/refit").exists() and not Path("all/trial.h5").exists()


def test_figures_on_the_holdout_are_the_trials(sd):
    sd.train(*REFIT)
    honest = f"log loss {read('run/results.h5')['eval/logloss'].min():.4f}"
    printed = sd.run("eval", "run/model.h5").stdout
    assert "trial.h5" in printed and honest in printed
    pruned = sd.run("prune", "run/model.h5", "--keep", 0.5, "--eval", "--out", "s.h5")
    assert honest in pruned.stdout
    assert read("s.h5")["data/train_samples"] == 200
    shutil.copy("run/model.h5", "moved.h5")
    assert "trained on all rows" in only_message(sd.run("eval", "moved.h5", status=2))


def test_resuming_finishes_the_refit_or_extends_the_trial(sd):
    sd.train(*REFIT, out="whole")
    sd.train(*REFIT, "train.epochs=1", "train.refit=false")
    sd.resume(*REFIT, "train.epochs=1")
    assert read("run/model.h5")["progress/steps"] == 13
    assert "refitting" not in sd.resume(*REFIT, "train.epochs=1").stdout
    sd.resume(*REFIT)
    assert_same_model("run/model.h5", "whole/model.h5")

    # As a kill leaves it, between the two new names.
    Path("run/refit").mkdir()
    Path("run/model.h5").rename("run/refit/model.h5")
    shutil.copy("run/trial.h5", "run/model.h5")
    sd.resume(*REFIT)
    assert_same_model("run/model.h5", "whole/model.h5")
    assert_same_model("run/trial.h5", "whole/trial.h5")

    again = sd.train(*REFIT, "train.init_from=run/model.h5", flags=["--overwrite"], status=2)
    assert "another --out" in only_message(again)
    sd.train("train.steps=1", flags=["--overwrite"])
    assert not Path("run/trial.h5").exists()
