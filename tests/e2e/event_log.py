"""A small log of events with a job that recommends from it."""

from pathlib import Path

import numpy as np
import pandas as pd

FILMS = [f"film {number}" for number in range(27)] + ["007", "=1+1", 'Amélie, "la"']

JOB = """\
data:
  train: events.csv
  events: {user: viewer, item: film, time: when}
  history: {earlier: {length: 6}}
  holdout_by: last
embedding: {dim: 16, rows: 20011, scale: 0.1}
tables: {film: {}}
tasks: {film: {type: retrieval, negatives: 20}}
metrics: {k: [3, 10]}
model: {type: hstu}
optimizer:
  dense: {type: adam, lr: 0.01}
  tables: {type: adam, lr: 0.01}
train: {batch: 32, epochs: 8}
"""


def write_log(viewers=90):
    """Viewers mostly watch the next film of the list. The first has only one event."""
    random = np.random.default_rng(0)
    rows = []
    for viewer in range(viewers):
        film = random.integers(len(FILMS))
        for place in range(random.integers(2, 12) if viewer else 1):
            film = (film + random.choice([1, 2], p=[0.85, 0.15])) % len(FILMS)
            when = 1000 * place + viewer
            rows.append((f"v{viewer}", FILMS[film], when, f"genre {film // 6}", "ab"[viewer % 2]))
    log = pd.DataFrame(rows, columns=["viewer", "film", "when", "genre", "country"])
    log = log.sample(frac=1, random_state=0)
    log.to_csv("events.csv", index=False)
    Path("job.yaml").write_text(JOB)
    return log


def split_off_last(log):
    """The past, and the last event of each viewer who has a past."""
    log = log.sort_values("when")
    is_last = ~log.duplicated("viewer", keep="last") & log.duplicated("viewer")
    return log[~is_last], log[is_last]
