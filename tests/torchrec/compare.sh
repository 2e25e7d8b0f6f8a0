#!/bin/bash
# Installs TorchRec's released packages (about 6 GB) in an environment of their own, and runs
# compare.py there, or sequences.py if the first argument is `sequences`. Build the program first.
# See docs/performance.md.
set -euo pipefail
venv=${XDG_CACHE_HOME:-$HOME/.cache}/sparsedist/torchrec

if [[ ! -f $venv/complete ]]; then
    python3 -m venv --clear "$venv"
    install=("$venv/bin/pip" install --quiet)
    "${install[@]}" torch==2.13.0 fbgemm-gpu-cpu==1.8.0 h5py numpy pyyaml \
        iopath pyre-extensions tensordict torchmetrics==1.0.3 tqdm
    "${install[@]}" --no-deps torchrec==1.8.0 # it would bring FBGEMM's CUDA build
    touch "$venv/complete"
fi
script=compare
if [[ ${1:-} == sequences ]]; then script=$1 && shift; fi
exec "$venv/bin/python" "$(dirname "$0")/$script.py" "$@"
