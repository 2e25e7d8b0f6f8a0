"""Trains, uses and exports sparsedist's models, from pandas frames or from files.

job = sparsedist.init(frame, label="clicked")
run = sparsedist.train(job, data=frame, out="run", ranks=2)
run.model.predict(frame)
"""

from . import ops
from .errors import InputError, SparsedistError, Stopped
from .model import Model, load_model
from .serving import onnx_inputs
from .training import Run, init, train

__all__ = [
    "InputError",
    "Model",
    "Run",
    "SparsedistError",
    "Stopped",
    "init",
    "load_model",
    "onnx_inputs",
    "ops",
    "train",
]
