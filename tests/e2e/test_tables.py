"""Jobs with no tables, and tables with options of their own."""

from pathlib import Path

import numpy as np
import pytest
from conftest import JOB, only_message, read, state

TABLES = JOB[JOB.index("embedding:") : JOB.index("model:")]


def assert_same_state(a, b, tolerance=0):
    a, b = state(a), state(b)
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_allclose(a[name], b[name], tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_job_needs_no_tables(sd, ranks):
    Path("job.yaml").write_text(JOB.replace(TABLES, "").replace("holdout: 0.2", "holdout: 0"))
    sd.train("train.epochs=2", out="whole")
    sd.train()
    sd.resume("train.epochs=2", ranks=ranks)
    assert_same_state("whole/model.h5", "run/model.h5", 1e-4)
    sd.run("predict", "run/model.h5", "clicks.csv", "--out", "p.h5", ranks=ranks)
    assert read("p.h5")["prediction"].std() > 0
    if ranks == 2:
        return
    assert "AUC" in sd.run("eval", "run/model.h5", "clicks.csv", ranks=2).stdout
    sd.run("show", "run/model.h5")
    sd.run("plan", "job.yaml", "--ranks", 2, "--out", "plan.yaml")
    sd.train("plan=plan.yaml", "data.holdout=0.2", out="planned", ranks=2)
    done = sd.run("prune", "run/model.h5", "--keep", 0.5, "--out", "small.h5", status=2)
    assert "has no tables" in only_message(done)
    done = sd.run(*"vectors run/model.h5 a job.yaml --out v.csv".split(), status=2)
    assert "has no tables" in only_message(done)
    assert "data.dense" in only_message(sd.train("data.dense=null", out="empty", status=2))
