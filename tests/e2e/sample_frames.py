"""Frames with every kind of cell, for the tests of the Python package and of exports."""

import numpy as np
import pandas as pd

BIG = 2**63 + 12345


def clicks(rows=600, seed=0, users=40):
    """Even users mostly click. Any cell but a target's may be missing."""
    random = np.random.default_rng(seed)

    def sometimes_missing(values, dtype=object):
        return pd.Series([None if random.random() < 0.1 else one for one in values], dtype=dtype)

    def some_tags():
        return [str(tag) for tag in random.choice(list("abcdefgh"), random.integers(4))]

    user = random.integers(users, size=rows)
    price = random.lognormal(2, 1, rows).round(2)
    days = pd.to_timedelta(random.integers(4000, size=rows), "D")
    return pd.DataFrame(
        {
            "clicked": random.random(rows) < np.where(user % 2, 0.15, 0.85),
            "user": sometimes_missing([BIG + 977 * int(one) for one in user], "UInt64"),
            "city": sometimes_missing(random.choice(["Zoë", "NA", "a,b", '"q"', "007"], rows)),
            "shop": pd.Categorical(random.integers(7, size=rows) * 10),
            "tags": ["|".join(some_tags()) for _ in range(rows)],
            "words": [
                "|".join(f"{tag}:{random.integers(1, 9) / 4}" for tag in some_tags())
                for _ in range(rows)
            ],
            "price": sometimes_missing(price, float),
            "stock": sometimes_missing(random.integers(-5, 90, rows), "Int64"),
            "day": sometimes_missing(pd.Timestamp("2015-01-01") + days, "datetime64[ns]"),
            "taste": [" ".join(map(str, random.random(3).round(3))) for _ in range(rows)],
            "spent": (price * (1 + user % 3)).round(),
            "kind": np.array(["x", "y/z", "é"])[user % 3],
        }
    )


def job():
    """Reads all of them."""
    return {
        "data": {
            "label": {"column": "clicked"},
            "dense": {
                "price": "quantile",
                "stock": "log",
                "day": "quantile",
                "taste": {"vector": 3, "transform": "standard"},
            },
        },
        "embedding": {"dim": 5, "rows": 211, "scale": 0.3},
        "tables": {
            "user": {"ids": "modulo"},
            "city": {},
            "shop": {"ids": "index"},
            "tags": {"split": "|", "pooling": "mean", "ignore": ["h"]},
            "words": {"split": "|", "weighted": True},
        },
        "model": {"type": "dlrm", "top": [8, 1]},
        "optimizer": {"dense": {"lr": 0.05}, "tables": {"lr": 0.1}},
        "train": {"batch": 32},
    }


def newcomers():
    """Rows to predict, with ids that training never saw."""
    frame = clicks(150, seed=1, users=90)
    frame.loc[::3, "city"] = [f"town {number}" for number in range(50)]
    frame.loc[::4, "tags"] += "|new|h|newer"
    return frame.drop(columns=["clicked", "spent", "kind"])
