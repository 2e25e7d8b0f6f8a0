#!/bin/bash
#SBATCH --job-name=sparsedist
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=9
#SBATCH --mem-per-cpu=2G
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --open-mode=append
#
# Trains on the GPUs of one node, with one rank a GPU.
# Submit it from the folder that holds jobs/:
#
#   sbatch jobs/gpu-node.sbatch [JOB.yaml [DIR [--set KEY=VALUE]...]]
#
# Three minutes before the time limit it saves and exits 75. Submit it with the same DIR to go on.
set -euo pipefail

exec jobs/launch.sh cuda train "${1:-jobs/example.yaml}" --out "${2:-runs/$SLURM_JOB_ID}" \
    --resume "${@:3}"
