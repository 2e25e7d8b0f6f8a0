# All that two_towers.cpp needs but its model. The clicks are synthetic, so there is no download.
data:
  format: synthetic
  synthetic: {samples: 100000, dense: 4, zipf: 1.1}
  holdout: 0.1
embedding: {dim: 16}
tables:
  user: {rows: 5000}
  item: {rows: 2000}
  tags: {rows: 500, ids_per_sample: 3}
optimizer:
  dense: {type: adagrad, lr: 0.05}
  tables: {type: rowwise_adagrad, lr: 0.05}
train:
  batch: 256
