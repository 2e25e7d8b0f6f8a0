#!/bin/bash
#SBATCH --job-name=sparsedist
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=9
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --open-mode=append
#
# Trains on the GPUs of several nodes, with one rank a GPU.
# Submit it from the folder that holds jobs/:
#
#   sbatch jobs/gpu-nodes.sbatch [JOB.yaml [DIR [--set KEY=VALUE]...]]
#
# Three minutes before the time limit it saves and exits 75. Submit it with the same DIR to go on.
set -euo pipefail

exec jobs/launch.sh cuda train "${1:-jobs/example.yaml}" --out "${2:-runs/$SLURM_JOB_ID}" \
    --resume "${@:3}"
