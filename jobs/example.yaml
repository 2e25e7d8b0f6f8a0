# The built-in example: clicks drawn from a hidden model, so it needs no download.
data:
  format: synthetic
  synthetic: {samples: 400000, dense: 4, zipf: 1.1}
  holdout: 0.1
embedding: {dim: 16}
tables:
  user: {rows: 20000}
  item: {rows: 5000}
  site: {rows: 200}
  tags: {rows: 1000, ids_per_sample: 3, pooling: mean}
model: {type: dlrm, bottom: [32, 16], top: [64, 1]}
optimizer:
  dense: {type: adagrad, lr: 0.05}
  tables: {type: rowwise_adagrad, lr: 0.05}
train:
  batch: 256
  eval_every: 500
