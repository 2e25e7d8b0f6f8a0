# MLPerf's DLRM-DCNv2 at its full size, on synthetic data: 195 GiB of tables with their state.
# sparsedist plan jobs/mlperf-dcnv2.yaml --device gpu --ranks 8 --memory 80GiB
data:
  format: synthetic
  synthetic: {samples: 6553600, dense: 13, zipf: 1.0}
embedding: {dim: 128}
tables:
  C1: {rows: 40000000, ids_per_sample: 3}
  C2: {rows: 39060, ids_per_sample: 2}
  C3: {rows: 17295}
  C4: {rows: 7424, ids_per_sample: 2}
  C5: {rows: 20265, ids_per_sample: 6}
  C6: {rows: 3}
  C7: {rows: 7122}
  C8: {rows: 1543}
  C9: {rows: 63}
  C10: {rows: 40000000, ids_per_sample: 7}
  C11: {rows: 3067956, ids_per_sample: 3}
  C12: {rows: 405282, ids_per_sample: 8}
  C13: {rows: 10}
  C14: {rows: 2209, ids_per_sample: 6}
  C15: {rows: 11938, ids_per_sample: 9}
  C16: {rows: 155, ids_per_sample: 5}
  C17: {rows: 4}
  C18: {rows: 976}
  C19: {rows: 14}
  C20: {rows: 40000000, ids_per_sample: 12}
  C21: {rows: 40000000, ids_per_sample: 100}
  C22: {rows: 40000000, ids_per_sample: 27}
  C23: {rows: 590152, ids_per_sample: 10}
  C24: {rows: 12973, ids_per_sample: 3}
  C25: {rows: 108}
  C26: {rows: 36}
model: {type: dcnv2, bottom: [512, 256, 128], cross: {layers: 3, rank: 512}, top: [1024, 1024, 512, 256, 1]}
optimizer:
  dense: {type: adagrad, lr: 0.005}
  tables: {type: adagrad, lr: 0.005}
train:
  batch: 65536
  precision: bf16
checkpoint: {at_end: false}
