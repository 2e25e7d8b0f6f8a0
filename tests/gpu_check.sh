#!/bin/bash
# Takes a host with one GPU to a report, within ten minutes. docs/gpus.md describes the parts.
set -uo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

usage="usage: tests/gpu_check.sh [--only PART]... [--out FOLDER] [BIN_DIR]
       tests/gpu_check.sh --pack FILE.tar.gz [BIN_DIR]
  --only   one of: compare tests benchmark kernels sanitizer shared
  --out    for report.txt and each step's log (default: a new folder in runs/)
  --pack   packs the programs, Open MPI and this script for a host that has none of them;
           there, run: tar xf FILE.tar.gz && gpu-check/tests/gpu_check.sh
  BIN_DIR  holds the built programs (default: build-cuda/bin)"
die() { echo "gpu_check.sh: $1" >&2 && exit 2; }

# Seconds. What a part leaves over goes to the later ones.
declare -A allowed=([compare]=70 [tests]=170 [benchmark]=130 [kernels]=90 [sanitizer]=70 [shared]=30)
parts=() out='' pack='' bin=$root/build-cuda/bin
if [[ -f $root/env ]]; then
    # shellcheck source=/dev/null
    . "$root/env"
    bin=$root/bin
fi
while (($# > 0)); do
    case $1 in
    --only) [[ ${allowed[${2:-none}]:-} ]] || die "$usage" && parts+=("$2") && shift ;;
    --out) out=${2:?$usage} && shift ;;
    --pack) pack=${2:?$usage} && shift ;;
    -h | --help) echo "$usage" && exit ;;
    -*) die "$usage" ;;
    *) bin=$(realpath -m "$1") ;;
    esac
    shift
done
((${#parts[@]} > 0)) || parts=(compare tests benchmark kernels sanitizer shared)
[[ -x $bin/sparsedist ]] || die "no program $bin/sparsedist"
programs=(test_mpi test_lib test_sharding test_allocation test_model_file)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [[ $pack ]]; then
    set -e
    programs+=(sparsedist bench_kernels bench_data)
    "$root/tests/tools/bundle" "$work/gpu-check" "${programs[@]/#/$bin/}"
    (cd "$root" && cp -r --parents jobs tests/gpu_check tests/gpu_check.sh "$work/gpu-check")
    tar czf "$pack" -C "$work" gpu-check
    du -h "$pack"
    exit
fi

out=$(realpath -m "${out:-runs/gpu-check-$(date +%Y%m%d-%H%M%S)}")
mkdir -p "$out" || exit 2
[[ ! -e $out/report.txt ]] || die "$out holds an earlier report"
cd "$root" || exit 2
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe SPARSEDIST_SHARE_GPU=1 SPARSEDIST_TF32=0
failures=0 deadline=20 log=
small=tests/gpu_check/job.yaml
hugectr=(train.batch=8192 train.precision=bf16 optimizer.tables.type=adagrad data.synthetic.samples=409600)

say() { printf '%s\n' "$@" | tee -a "$out/report.txt"; }

# check NAME WHAT COMMAND...: reports whether the command passes, and keeps its output in NAME.log.
check() {
    local what=$2 began=$SECONDS
    log=$out/$1.log
    shift 2
    : >"$log"
    if "$@"; then
        say "passed   $what ($((SECONDS - began)) s)"
    else
        say "FAILED   $what; see ${log##*/}" "$(tail -n 12 "$log" | sed 's/^/         /')"
        failures=$((failures + 1))
        return 1
    fi
}

# run RANKS COMMAND...: a hang gets a minute at most, so that the part's other steps still run.
run() {
    local left=$((deadline - SECONDS)) status=0
    ((left > 0)) || { echo "not run: this part's time is over" >>"$log" && return 1; }
    timeout --kill-after=5 $((left < 60 ? left : 60)) \
        "${MPIEXEC:-mpirun}" --bind-to none -n "$@" </dev/null >>"$log" 2>&1 || status=$?
    ((status != 124)) || echo "stopped: out of time" >>"$log"
    return $status
}

# train RANKS [KEY=VALUE]...: the small job, under any command in $under.
train() {
    local ranks=$1 settings=("${@:2}" train.timeout=20)
    run "$ranks" "${under[@]}" "$bin/sparsedist" train $small "${settings[@]/#/--set=}" --out "$work/run" --overwrite
}
under=()

# matches_stored TOLERANCE RANKS [KEY=VALUE]...: its evaluations have the CPU's AUCs and log losses.
matches_stored() {
    train "${@:2}" &&
        sed -nE 's/^evaluation after step ([0-9]+): AUC ([0-9.]+), log loss ([0-9.]+).*/\1 \2 \3/p' "$log" |
        paste - <(grep -v '^#' tests/gpu_check/expected.txt) |
            awk -v most="$1" 'NF != 6 || $1 != $4 || ($2 - $5)^2 > most^2 || ($3 - $6)^2 > most^2 {exit 1}'
}

# repeats_its_bits: once with graphs and once without.
repeats_its_bits() {
    local graphs
    seq 0 299 >"$work/ids"
    for graphs in 1 0; do
        SPARSEDIST_GRAPHS=$graphs train 1 checkpoint.at_end=true train.precision=bf16 model.dropout=0.1 &&
            run 1 "$bin/sparsedist" vectors "$work/run/model.h5" user "$work/ids" --out "$work/rows$graphs.csv" ||
            return
    done
    cmp "$work"/rows{0,1}.csv >>"$log" 2>&1
}

check_compare() {
    CUBLASLT_LOG_LEVEL=1 check fp32 "the small job in fp32 matches the CPU's results" matches_stored 0.0005 1
    CUBLASLT_LOG_LEVEL=1 check bf16 "in bf16 it is close" matches_stored 0.02 1 train.precision=bf16
    check bits "it repeats its bits, with graphs and without" repeats_its_bits
    check two-ranks "it matches on two ranks" matches_stored 0.0005 2
    if $is_gpu; then
        check large "a table of 2^32 cells starts and trains" \
            train 1 embedding.dim=128 'model.bottom=[128]' tables.user.rows=33554432
    fi
}

check_tests() {
    local program
    for program in "${programs[@]}"; do
        check "$program" "$program" run 1 "$bin/$program" --gtest_brief=1
    done
    check test_mpi-2 "test_mpi on two ranks" run 2 "$bin/test_mpi" --gtest_brief=1
}

# bench NAME JOB FLAG...: at HugeCTR's settings.
bench() {
    check "$1" "$1" run 1 "$bin/sparsedist" bench "jobs/bench-$2.yaml" "${hugectr[@]/#/--set=}" \
        "${lengths[@]}" --repeats 1 --out "$work/$1" "${@:3}" || return
    say "$(sed -n '/samples\/s/,/^$/p' "$log")"
    cp "$work/$1/bench.h5" "$out/$1.h5"
}

check_benchmark() {
    local lengths=(--warmup 20 --steps 100)
    $is_gpu || lengths=(--warmup 1 --steps 2)
    say "HugeCTR reaches 1,960,000 samples/s on each of eight H100s, with MLPerf's full tables."
    bench dcnv2 dcnv2 --vary pipeline.schedule=sparse_dist,fused
    bench dcnv2-without-hot-rows dcnv2 --set data.synthetic.zipf=0
    SPARSEDIST_GRAPHS=0 bench kaggle-without-graphs kaggle
    bench kaggle kaggle
    bench multihot multihot
}

# profile NAME JOB [KEY=VALUE]...
profile() {
    check "kernels-$1" "the kernels of $1" run 1 "$bin/bench_kernels" "jobs/bench-$2.yaml" \
        "${hugectr[@]}" data.synthetic.samples=16384 "data.cache=$work/cache" "${@:3}" && say "$(<"$log")"
}

check_kernels() {
    profile dcnv2 dcnv2
    profile pruned-multihot multihot 'tables.C21.prune={keep_rows: 100000, every: 1}'
    check loader "the loader" run 1 "$bin/bench_data" --benchmark_filter=load/multihot &&
        say "$(grep '^load' "$log")"
}

check_sanitizer() {
    if ! $is_gpu || ! command -v compute-sanitizer >/dev/null; then
        say "skipped  it needs a GPU and compute-sanitizer"
        return
    fi
    local trial tool dim
    for trial in memcheck:3 memcheck:128 racecheck:16 synccheck:16; do
        tool=${trial%:*} dim=${trial#*:}
        under=(compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no)
        check "$tool-$dim" "$tool at width $dim" \
            train 1 "embedding.dim=$dim" "model.bottom=[$dim]" train.steps=2 train.precision=bf16
    done
    under=()
}

# Last, since NVIDIA does not support it and it may hang.
check_shared() {
    $is_gpu || { say "skipped  it needs a GPU" && return; }
    SPARSEDIST_TRANSPORT=nccl NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 \
        check nccl "two ranks match through NCCL" matches_stored 0.0005 2
}

check doctor "doctor" run 1 "$bin/sparsedist" doctor
say "$(<"$log")"
is_gpu=true
if grep -qiw onednn "$log"; then is_gpu=false; fi
for part in "${parts[@]}"; do
    deadline=$((deadline + allowed[$part]))
    say '' "== $part"
    case $part in
    compare) check_compare ;;
    tests) check_tests ;;
    benchmark) check_benchmark ;;
    kernels) check_kernels ;;
    sanitizer) check_sanitizer ;;
    shared) check_shared ;;
    esac
done
say '' "$failures failed, in $SECONDS s; the report and the logs are in $out"
((failures == 0))
