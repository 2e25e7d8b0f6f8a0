#!/bin/bash
#SBATCH --job-name=sparsedist
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
#
# Trains until the run is done, over as many allocations as that takes. Submit it from the
# folder that holds jobs/:
#
#   sbatch jobs/requeue.sbatch [JOB.yaml [DIR [--set KEY=VALUE]...]]
#
# It also tries again after a failure, such as a dead node, but gives up after three in a row.
set -uo pipefail
out=${2:-runs/$SLURM_JOB_ID}
failures=$out/failures-$SLURM_JOB_ID.log

jobs/launch.sh "${BACKEND:-cpu}" train "${1:-jobs/example.yaml}" --out "$out" --resume \
    "${@:3}" &
launcher=$!
trap 'kill -USR1 "$launcher"' USR1

# The signal interrupts a wait, so the status comes from one more, once the launcher has gone.
while kill -0 "$launcher" 2>/dev/null; do wait "$launcher"; done
wait "$launcher"
status=$?

case $status in
0 | 2) exit "$status" ;;
75) rm -f "$failures" ;;
*)
    mkdir -p "$out"
    echo "$(date -Is): status $status on $SLURM_JOB_NODELIST" >>"$failures" || exit "$status"
    (($(wc -l <"$failures") < 3)) || exit "$status"
    ;;
esac
scontrol requeue "$SLURM_JOB_ID"
exit "$status"
