#!/usr/bin/env python3
"""Scores the CSV of `sparsedist recommend` against held-out events, with none of our code.

usage: score_recommendations.py BEST.csv HELD_OUT.csv USER_COLUMN ITEM_COLUMN K...
"""

import csv
import math
import sys
from collections import defaultdict
from statistics import fmean


def items_by_user(path, user, item):
    found = defaultdict(list)
    with open(path, newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            # A cell that a spreadsheet would run is guarded by a leading quote.
            found[row[user].removeprefix("'")].append(row[item].removeprefix("'"))
    return found


def gain(places):
    return sum(1 / math.log2(place + 2) for place in places)


def figures(best, wanted, k):
    hits = [place for place, item in enumerate(best[:k]) if item in wanted]
    ideal = gain(range(min(k, len(wanted))))
    return {"hit": bool(hits), "recall": len(hits) / len(wanted), "ndcg": gain(hits) / ideal}


def main(best_path, held_path, user, item, *cutoffs):
    best = items_by_user(best_path, "user", "item")
    held = items_by_user(held_path, user, item)
    for k in map(int, cutoffs):
        users = [figures(best[name], set(items), k) for name, items in held.items()]
        for metric in users[0]:
            print(f"{metric}@{k} {fmean(one[metric] for one in users)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
