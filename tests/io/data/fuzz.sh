#!/bin/bash
# Fuzzes a reader, guided by coverage and under sanitizers. Findings stay in build/fuzz/FORMAT.
# Needs build/bin/sparsedist, and Debian's clang-16, libclang-rt-16-dev and pkgconf.
set -euo pipefail

usage="usage: tests/io/data/fuzz.sh csv|hdf5 SECONDS"
export FUZZ_FORMAT=${1:?$usage}
seconds=${2:?$usage}
root=$(cd "$(dirname "$0")/../../.." && pwd)
mkdir -p "$root/build/fuzz/$FUZZ_FORMAT/corpus"
cd "$root/build/fuzz/$FUZZ_FORMAT"

sources=("$root"/io/hdf5/[!a]*.cpp "$root"/io/files/raw_file.cpp)
sources+=("$root"/io/data/{data_file,recipe,samples,text}.cpp)
for source in "$root"/io/data/read/*.cpp "$root/tests/io/data/fuzz_main.cpp"; do
    [[ $source == */parquet_[cs]*.cpp ]] || sources+=("$source")
done
printf '#include "%s"\n' "${sources[@]}" >all.cpp
read -ra libraries <<<"$(pkg-config --cflags --libs hdf5-openmpi ompi-c libarchive zlib fmt libutf8proc)"
clang++-16 -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -DOMPI_SKIP_MPICXX -I"$root" all.cpp "${libraries[@]}" -o fuzz

printf 'title\ny,x,id,tags,w\r\n1,0.5,12,a|b,1\n0,NA,7,"c,\n""d",2\n\n1, -3e2 ,99.0,,0\n' >seed.csv
cat >seed.yaml <<'JOB'
data: {train: seed.csv, label: {column: y}, weight: w, dense: [x]}
embedding: {dim: 4, rows: 100}
tables: {id: {ids: index}, tags: {split: "|"}}
model: {type: dlrm, bottom: [4], top: [1]}
optimizer: {dense: {type: sgd, lr: 1}, tables: {type: sgd, lr: 1}}
train: {batch: 1}
JOB
if [[ $FUZZ_FORMAT == hdf5 ]]; then
    "$root/build/bin/sparsedist" convert seed.yaml --out corpus/seed.h5
    export ASAN_OPTIONS=detect_leaks=0 # HDF5 leaks on its paths of error
else
    cp seed.csv corpus
fi
./fuzz -max_total_time="$seconds" -timeout=10 corpus
