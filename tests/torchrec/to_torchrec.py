"""Builds TorchRec's DLRM or DLRM_DCN for a job, and fills it from a sparsedist model."""

import h5py
import torch
from torchrec import EmbeddingBagCollection, EmbeddingBagConfig
from torchrec.models.dlrm import DLRM, DLRM_DCN


def table_specs(job):
    return {name: job.get("embedding", {}) | keys for name, keys in job["tables"].items()}


def build(job, dense_columns):
    """For sum-pooled tables of one column each. The tables get their memory when sharded."""
    tables = [
        EmbeddingBagConfig(
            name=name, num_embeddings=keys["rows"], embedding_dim=keys["dim"], feature_names=[name]
        )
        for name, keys in table_specs(job).items()
    ]
    spec = job["model"]
    shape = {
        "embedding_bag_collection": EmbeddingBagCollection(tables, device=torch.device("meta")),
        "dense_in_features": dense_columns,
        "dense_arch_layer_sizes": spec["bottom"],
        "over_arch_layer_sizes": spec["top"],
    }
    if spec["type"] == "dlrm":
        return DLRM(**shape)
    cross = spec["cross"]
    return DLRM_DCN(**shape, dcn_num_layers=cross["layers"], dcn_low_rank_dim=cross["rank"])


def torchrec_name(name, job):
    """For one of our /dense arrays. The shapes are the same."""
    group, layer, kind = name.split(".")
    if group == "cross":
        part = {"v": "V_kernels", "u": "W_kernels", "bias": "bias"}[kind]
        return f"inter_arch.crossnet.{part}.{layer}"
    if group == "bottom":
        return f"dense_arch.model._mlp.{layer}._linear.{kind}"
    if int(layer) + 1 == len(job["model"]["top"]):
        return f"over_arch.model.1.{kind}"
    return f"over_arch.model.0._mlp.{layer}._linear.{kind}"


@torch.no_grad()
def load(state, path, job, prefix=""):
    """Fills the state_dict of a sharded model."""
    with h5py.File(path) as file:
        for name, array in file["dense"].items():
            state[prefix + torchrec_name(name, job)].copy_(torch.from_numpy(array[()]))
        for name, table in file["tables"].items():
            key = f"{prefix}sparse_arch.embedding_bag_collection.embedding_bags.{name}.weight"
            for shard in state[key].local_shards():
                (row, column), (rows, columns) = shard.metadata.shard_offsets, shard.tensor.shape
                part = table["weights"][row : row + rows, column : column + columns]
                shard.tensor.copy_(torch.from_numpy(part))
