#!/bin/bash
# Usage: tests/gpu_check.sh [--only compare|tests|benchmarks] [BIN_DIR]
#
# Checks a build on a GPU host within five minutes: compares a small job with the CPU's stored
# results, runs the test programs, and times the benchmark workloads, on one rank and on two.
# Two ranks share a GPU if there is only one.
#
# It needs only mpirun, this checkout, and the programs in BIN_DIR (default: build-cuda/bin).
set -uo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

parts=(compare tests benchmarks)
if [[ ${1:-} == --only && ${2:-} =~ ^(compare|tests|benchmarks)$ ]]; then
    parts=("$2")
    shift 2
fi
bin=${1:-$root/build-cuda/bin}
if (($# > 1)) || [[ ! -x $bin/sparsedist ]]; then
    echo "gpu_check.sh: no program $bin/sparsedist" >&2
    echo "usage: tests/gpu_check.sh [--only compare|tests|benchmarks] [BIN_DIR]" >&2
    exit 2
fi

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export SPARSEDIST_SHARE_GPU=1 SPARSEDIST_TF32=0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
log=$work/log
failures=0

# run RANKS COMMAND...: gets a minute at most of the time that is left; its output goes to $log.
run() {
    local left=$((290 - SECONDS))
    ((left > 0)) || { echo "not run: the five minutes are over" >"$log" && return 1; }
    timeout --kill-after=5 $((left < 60 ? left : 60)) \
        "${MPIEXEC:-mpirun}" --bind-to none -n "$@" </dev/null >"$log" 2>&1
}

# train RANKS JOB [FLAG]...
train() { run "$1" "$bin/sparsedist" train "${@:2}" --out "$work/run" --overwrite; }

# report STATUS WHAT
report() {
    if (($1 == 0)); then
        echo "passed  $2"
    else
        echo "FAILED  $2"
        tail -n 30 "$log" | sed 's/^/        /'
        failures=$((failures + 1))
    fi
}

# matches_stored TOLERANCE: the log's evaluations have the stored steps, AUCs and log losses.
matches_stored() {
    sed -nE 's/^evaluation after step ([0-9]+): AUC ([0-9.]+), log loss ([0-9.]+).*/\1 \2 \3/p' "$log" |
        paste - <(grep -v '^#' "$root/tests/gpu_check/expected.txt") |
        awk -v most="$1" 'NF != 6 || $1 != $4 || ($2 - $5)^2 > most^2 || ($3 - $6)^2 > most^2 {exit 1}'
}

check_compare() {
    local job=$root/tests/gpu_check/job.yaml
    for ranks in 1 2; do
        train "$ranks" "$job" && matches_stored 0.0005
        report $? "the small job in fp32 on $ranks rank(s) matches the CPU's results"
    done
    SPARSEDIST_TRANSPORT=mpi train 2 "$job" && matches_stored 0.0005
    report $? "so does the MPI transport"
    train 2 "$job" --set train.precision=bf16 && matches_stored 0.02
    report $? "and bf16 is close"
}

check_tests() {
    for program in "$bin"/test_*; do
        case ${program##*/} in
        *_double) continue ;;
        test_mpi | test_lib) counts=(1 2) ;;
        *) counts=(1) ;;
        esac
        for ranks in "${counts[@]}"; do
            run "$ranks" "$program" --gtest_brief=1
            report $? "${program##*/} on $ranks rank(s)"
        done
    done
}

check_benchmarks() {
    for job in "$root"/jobs/bench-*.yaml; do
        for ranks in 1 2; do
            train "$ranks" "$job" --set train.steps="${BENCHMARK_STEPS:-100}" &&
                run 1 "$bin/sparsedist" show "$work/run/results.h5"
            report $? "${job##*/} on $ranks rank(s): $(grep -o '^[0-9]* steps in .* samples/s' "$log")"
        done
    done
}

run 2 "$bin/sparsedist" doctor
status=$?
cat "$log"
((status == 0)) || exit 1
echo
for part in "${parts[@]}"; do
    case $part in
    compare) check_compare ;;
    tests) check_tests ;;
    benchmarks) check_benchmarks ;;
    esac
done
echo "$failures failed, in $SECONDS s"
((failures == 0))
