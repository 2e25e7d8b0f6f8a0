#!/bin/bash
#SBATCH --job-name=sparsedist-sweep
#SBATCH --array=0-3
#SBATCH --nodes=1
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=2
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --open-mode=append
#
# Trains once for each value of one key, into DIR/0, DIR/1, ...
# Submit it from the folder that holds jobs/:
#
#   sbatch jobs/sweep.sbatch [JOB.yaml [DIR [--set KEY=VALUE]...]]
#   KEY=train.batch VALUES="256 512" sbatch --array=0-1 jobs/sweep.sbatch
set -euo pipefail

key=${KEY:-optimizer.tables.lr}
read -ra values <<<"${VALUES:-0.01 0.03 0.1 0.3}"
index=$SLURM_ARRAY_TASK_ID
if ((index >= ${#values[@]})); then
    echo "sweep.sbatch: VALUES has no value for task $index; use --array=0-$((${#values[@]} - 1))" >&2
    exit 2
fi

exec jobs/launch.sh "${BACKEND:-cpu}" train "${1:-jobs/example.yaml}" \
    --out "${2:-runs/$SLURM_ARRAY_JOB_ID}/$index" --resume "${@:3}" --set "$key=${values[index]}"
