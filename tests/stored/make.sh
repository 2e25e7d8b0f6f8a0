#!/bin/bash
# Writes one file of each stored format into the current folder, from its job.yaml, ratings.csv and
# items.txt, with the answers that each model gives. Usage: make.sh PROGRAM
#
# A released format's folder, such as v1, is never written again: every later program must read it.
set -euo pipefail
program=$1
on_two_ranks=("${MPIEXEC:-mpirun}" -n 2 "$program")

"$program" convert job.yaml --out data.h5
"$program" plan job.yaml --ranks 2 --out plan.yaml

# The checkpoint is from the middle of the run that the results describe.
"${on_two_ranks[@]}" train job.yaml --set plan=plan.yaml --set train.steps=13 --out run
cp run/model.h5 checkpoint.h5
"${on_two_ranks[@]}" train job.yaml --set plan=plan.yaml --resume --out run
cp run/results.h5 results.h5
"$program" prune checkpoint.h5 --keep 0.5 --out fp32.h5

# The other two take the other models, since the order of a layer's inputs is stored too.
for kind in dlrm:int8 deepfm:int4; do
    "$program" train job.yaml --set "model={type: ${kind%:*}, bottom: [5], top: [8, 1]}" \
        --overwrite --out run
    "$program" prune run/model.h5 --keep 0.5 --quantize "${kind#*:}" --out "${kind#*:}.h5"
done
rm -r run

for model in checkpoint fp32 int8 int4; do
    "$program" predict $model.h5 ratings.csv --out $model.predictions.csv
    "$program" vectors $model.h5 item items.txt --out $model.vectors.csv
done
