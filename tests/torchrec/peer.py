"""Usage: mpirun peer.py JOB.yaml DATA.h5 STEPS PRECISION OUT.json [MODEL.h5]

Trains a job in TorchRec, set up for speed: TrainPipelineSparseDist over gloo, table-wise FBGEMM
tables with fused row-wise Adagrad, fused dense Adagrad, and batches that are already in memory.
"""

import itertools
import json
import os
import resource
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import to_torchrec
import torch
import torch.distributed as dist
import yaml
from torchrec import KeyedJaggedTensor
from torchrec.datasets.utils import Batch
from torchrec.distributed import DistributedModelParallel, TrainPipelineSparseDist
from torchrec.distributed.model_parallel import get_default_sharders
from torchrec.distributed.planner import EmbeddingShardingPlanner, ParameterConstraints, Topology
from torchrec.models.dlrm import DLRMTrain
from torchrec.optim.apply_optimizer_in_backward import apply_optimizer_in_backward
from torchrec.optim.optimizers import in_backward_optimizer_filter
from torchrec.optim.rowwise_adagrad import RowWiseAdagrad

CPU = torch.device("cpu")


class Train(DLRMTrain):
    def __init__(self, model, is_bf16):
        super().__init__(model)
        self.is_bf16 = is_bf16

    def forward(self, batch):
        if not self.is_bf16:
            return super().forward(batch)
        with torch.autocast("cpu", torch.bfloat16):
            return super().forward(batch)


def read_batches(path, job, rank, ranks):
    """This rank's part of each batch, in the file's order."""
    tables, size = to_torchrec.table_specs(job), job["train"]["batch"] // ranks
    with h5py.File(path) as file:
        columns = [file[f"dense/I{column + 1}"] for column in range(len(file["dense"]))]
        for first in range(rank * size, len(file["label"]), ranks * size):
            rows = slice(first, first + size)
            bags = [file["ids"][name][rows] % keys["rows"] for name, keys in tables.items()]
            ids = np.concatenate([bag.ravel() for bag in bags]).astype(np.int64)
            lengths = np.repeat([bag.size // size for bag in bags], size).astype(np.int32)
            dense = np.stack([column[rows] for column in columns], axis=1)
            yield Batch(
                torch.from_numpy(dense).float(),
                KeyedJaggedTensor.from_lengths_sync(
                    list(tables), torch.from_numpy(ids), torch.from_numpy(lengths)
                ),
                torch.from_numpy(file["label"][rows]).int(),
            )


def shard(model, job, ranks):
    rule = {"lr": job["optimizer"]["tables"]["lr"], "eps": 1e-8}
    apply_optimizer_in_backward(RowWiseAdagrad, model.model.sparse_arch.parameters(), rule)
    constraints = {
        name: ParameterConstraints(
            sharding_types=["table_wise"],
            compute_kernels=["fused"],
            pooling_factors=[float(keys.get("ids_per_sample", 1))],
        )
        for name, keys in to_torchrec.table_specs(job).items()
    }
    planner = EmbeddingShardingPlanner(
        Topology(world_size=ranks, compute_device="cpu"),
        batch_size=job["train"]["batch"] // ranks,
        constraints=constraints,
    )
    plan = planner.collective_plan(model, get_default_sharders(), dist.GroupMember.WORLD)
    return DistributedModelParallel(model, device=CPU, plan=plan)


def main(job_path, data_path, steps, precision, out, initial_model=None):
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    dist.init_process_group("gloo", f"file://{out}.store", rank=rank, world_size=ranks)
    job = yaml.safe_load(Path(job_path).read_text())
    batches = list(read_batches(data_path, job, rank, ranks))
    model = to_torchrec.build(job, batches[0].dense_features.shape[1])
    model = shard(Train(model, precision == "bf16"), job, ranks)
    if initial_model:
        to_torchrec.load(model.state_dict(), initial_model, job, prefix="model.")
    dense = [value for _, value in in_backward_optimizer_filter(model.named_parameters())]
    optimizer = torch.optim.Adagrad(dense, job["optimizer"]["dense"]["lr"], eps=1e-8, fused=True)

    pipeline = TrainPipelineSparseDist(model, optimizer, CPU)
    source = itertools.islice(itertools.cycle(batches), int(steps))
    losses, ends = [], []
    for _ in range(int(steps)):
        losses.append(pipeline.progress(source)[0].item())
        ends.append(time.time())

    everyone = [None] * ranks
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    dist.all_gather_object(everyone, (losses, peak))
    if rank == 0:
        result = {
            "losses": np.mean([each for each, _ in everyone], axis=0).tolist(),
            "seconds": np.diff(ends).tolist(),
            "first_step_end": ends[0],
            "peak_bytes": sum(each for _, each in everyone),
        }
        Path(out).write_text(json.dumps(result))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
