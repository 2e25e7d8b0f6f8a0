"""A table of more than 2^31 weights. tests/large registers this."""

from pathlib import Path

import h5py
import numpy as np
import pytest

ROWS = 2**21 + 8
JOB = f"""\
data: {{train: clicks.csv, label: {{column: clicked}}}}
tables: {{user: {{ids: index, rows: {ROWS}, dim: 1024}}}}
model:
  type: custom
  graph:
    row: {{op: lookup, table: user}}
    logit: {{op: linear, in: row, width: 1}}
optimizer: {{dense: {{type: sgd, lr: 1.0e-12}}, tables: {{type: sgd, lr: 10}}}}
train: {{batch: 1}}
"""


def test_the_last_row_is_read_updated_and_saved(sd):
    Path("job.yaml").write_text(JOB)
    Path("clicks.csv").write_text(f"clicked,user\n1,{ROWS - 1}\n")
    try:
        sd.train()
        sd.run("predict", "run/model.h5", "clicks.csv", "--out", "scores.csv")
        with h5py.File("run/model.h5") as model:
            table = model["tables/user/weights"]
            last, others = table[-1], np.vstack([table[:16], table[-16:-1]])
            weight, bias = model["dense/logit.weight"][0], model["dense/logit.bias"][0]
            loss = model["steps/loss"][0]
    finally:
        Path("run/model.h5").unlink(missing_ok=True)

    # Undoing the update gives a row within its initial bound, which also explains the loss.
    first = last - 10 * (1 - np.exp(-loss)) * weight
    bound = 1.001 / np.sqrt(ROWS)
    assert np.abs(last).max() > 2 * bound > 2 * np.abs(first).max()
    assert 0 < np.abs(others).max(axis=1).min() and np.abs(others).max() < bound
    assert loss == pytest.approx(np.log1p(np.exp(-(first @ weight + bias))), abs=1e-5)
    score = float(Path("scores.csv").read_text().split()[1])
    assert score == pytest.approx(1 / (1 + np.exp(-(last @ weight + bias))), abs=1e-5)
