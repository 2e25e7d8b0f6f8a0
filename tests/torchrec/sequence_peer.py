"""Usage: mpirun sequence_peer.py JOB.yaml OUT.json

Trains the SASRec or HSTU of sequences.py's job in eager PyTorch, set up for speed: sequences that
are already in memory, batches cut to their longest, no loss for the padding, and fused Adam.
"""

import json
import math
import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
import torch.nn.functional as F
import yaml
from torch import nn
from torch.nn.utils.rnn import pad_sequence

AGE_BUCKETS = 129


def linear(inputs, outputs):
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def split_heads(x, heads):
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def join_heads(x):
    return x.transpose(1, 2).flatten(2)


def plain_norm(x, epsilon):
    return F.layer_norm(x, x.shape[-1:], eps=epsilon)


def age_buckets(times):
    """Two for each doubling of the time from one event to another."""
    ages = (times[:, :, None] - times[:, None, :]).float().clamp_(min=0.5)
    return ages.log2_().mul_(2).add_(1).long().clamp_(0, AGE_BUCKETS - 1)


class SasrecBlock(nn.Module):
    def __init__(self, width, heads, dropout):
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.queries = linear(width, width)
        self.keys_and_values = linear(width, 2 * width)
        self.out = linear(width, width)
        self.feed_forward = nn.Sequential(
            linear(width, width),
            nn.ReLU(inplace=True),
            nn.Dropout(dropout),
            linear(width, width),
            nn.Dropout(dropout),
        )

    def forward(self, x):
        z = plain_norm(x, 1e-8)
        parts = (self.queries(z), *self.keys_and_values(x).chunk(2, -1))
        # The padding comes last, so causality alone hides it.
        mixed = F.scaled_dot_product_attention(
            *(split_heads(part, self.heads) for part in parts),
            dropout_p=self.dropout,
            is_causal=True,
        )
        f = plain_norm(z + self.out(join_heads(mixed)), 1e-8)
        return f + self.feed_forward(f)


class HstuBlock(nn.Module):
    def __init__(self, width, heads, dropout, length):
        super().__init__()
        self.heads, self.length = heads, length
        self.parts = nn.Linear(width, 4 * width, bias=False)
        nn.init.normal_(self.parts.weight, std=0.02)
        self.by_distance = nn.Parameter(0.02 * torch.randn(length))
        self.by_age = nn.Parameter(0.02 * torch.randn(AGE_BUCKETS))
        self.out = nn.Sequential(nn.Dropout(dropout), linear(width, width))

    def forward(self, x, buckets):
        gates, *parts = F.silu(self.parts(plain_norm(x, 1e-6))).chunk(4, -1)
        values, queries, keys = (split_heads(part, self.heads) for part in parts)
        places = torch.arange(x.shape[1])
        # With its backward pass, a gather is several times faster than indexing.
        bias = self.by_age.expand(len(x), -1).gather(1, buckets.flatten(1)).view_as(buckets)
        bias = bias + self.by_distance[(places[:, None] - places).clamp(min=0)]
        weights = F.silu(queries @ keys.mT + bias[:, None]).tril()
        mixed = join_heads(weights @ values) / self.length
        return x + self.out(gates * plain_norm(mixed, 1e-6))


class NextItem(nn.Module):
    def __init__(self, job):
        super().__init__()
        model, table = job["model"], job["tables"]["item"]
        width, length = table["dim"], job["data"]["history"]["earlier"]["length"]
        self.is_hstu = model["type"] == "hstu"
        self.temperature = job["tasks"]["next"]["temperature"]
        self.items = nn.Embedding(table["rows"], width)
        nn.init.uniform_(self.items.weight, -table["scale"], table["scale"])
        self.places = nn.Parameter(torch.randn(length, width) / math.sqrt(width))
        self.dropout = nn.Dropout(model["dropout"])
        shape = (width, model["heads"], model["dropout"])
        self.blocks = nn.ModuleList(
            HstuBlock(*shape, length) if self.is_hstu else SasrecBlock(*shape)
            for _ in range(model["blocks"])
        )

    def forward(self, items, times, lengths, negatives):
        """The sum of the places' losses. A row of `items` ends with its last place's target."""
        x = self.items(items[:, :-1])
        x = self.dropout(x * math.sqrt(x.shape[2]) + self.places[: x.shape[1]])
        shared = (age_buckets(times[:, :-1]),) if self.is_hstu else ()
        for block in self.blocks:
            x = block(x, *shared)

        real = (torch.arange(x.shape[1]) < lengths[:, None]).flatten().nonzero()[:, 0]
        targets = items[:, 1:].flatten()[real]
        queries = F.normalize(x.flatten(0, 1).index_select(0, real), eps=1e-6) / self.temperature
        own = (queries * F.normalize(self.items(targets), eps=1e-6)).sum(1, keepdim=True)
        others = queries @ F.normalize(self.items(negatives), eps=1e-6).T
        others.masked_fill_(targets[:, None] == negatives, -5e4)
        logits = torch.cat([own, others], 1)
        return F.cross_entropy(logits, torch.zeros_like(targets), reduction="sum")


def read_sequences(path, length):
    """As in sparsedist, each event but a user's first and last is the target of one place."""
    events = np.loadtxt(path, np.int64, delimiter=",", skiprows=1)
    events = events[np.lexsort((events[:, 2], events[:, 0]))]
    return [
        torch.from_numpy(of_user[max(end - length - 1, 0) : end, 1:])
        for of_user in np.split(events, np.flatnonzero(np.diff(events[:, 0])) + 1)
        for end in range(len(of_user) - 1, 1, -length)
    ]


def main(job_path, out):
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    dist.init_process_group("gloo", f"file://{out}.store", rank=rank, world_size=ranks)
    job = yaml.safe_load(job_path.read_text())
    data, rows = job["data"], job["tables"]["item"]["rows"]
    sequences = read_sequences(
        job_path.parent / data["train"], data["history"]["earlier"]["length"]
    )
    torch.manual_seed(rank)
    model = NextItem(job)
    if ranks > 1:
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), job["optimizer"]["dense"]["lr"], fused=True)
    common = torch.Generator().manual_seed(1)  # all ranks draw the same batches and negatives

    losses, samples, ends = [], [], [time.perf_counter()]
    for _ in range(job["train"]["epochs"]):
        for numbers in torch.randperm(len(sequences), generator=common).split(
            job["train"]["batch"]
        ):
            batch = [sequences[number] for number in numbers.tolist()]
            negatives = torch.randint(rows, (job["tasks"]["next"]["negatives"],), generator=common)
            lengths = torch.tensor([len(sequence) - 1 for sequence in batch])
            # A rank without a share must still join the sum of gradients.
            share, weight = (slice(rank, None, ranks), 1) if rank < len(batch) else (slice(1), 0)
            items, times = pad_sequence(batch[share], batch_first=True).unbind(2)
            with torch.autocast("cpu", torch.bfloat16, job["train"]["precision"] == "bf16"):
                loss = model(items, times, lengths[share], negatives)
            loss = loss * (weight * ranks / lengths.sum())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
            samples.append(len(batch))
            ends.append(time.perf_counter())

    everyone = [None] * ranks
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    dist.all_gather_object(everyone, (losses, peak))
    if rank == 0:
        result = {
            "seconds": np.diff(ends).tolist(),
            "samples": samples,
            "losses": np.mean([each for each, _ in everyone], axis=0).tolist(),
            "peak_bytes": sum(each for _, each in everyone),
        }
        out.write_text(json.dumps(result))
    dist.barrier()
    os._exit(0)  # gloo's threads may abort an orderly exit


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
