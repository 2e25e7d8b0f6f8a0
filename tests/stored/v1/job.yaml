# Every kind of column and of table state that a file can hold, on made-up ratings.
data:
  train: ratings.csv
  label: {column: stars, at_least: 4}
  weight: trust
  dense: {price: standard, views: log}
  holdout: 0.25
embedding: {dim: 5, rows: 40}
tables:
  user: {ids: index, sharding: row_wise}
  item: {rows: 300, prune: {keep_rows: 16, every: 4}}
  tags: {split: "|", pooling: mean, rows: 20}
  site: {ids: hex, columns: [site, referrer], rows: 11}
model: {type: dcnv2, bottom: [6, 5], cross: {layers: 1, rank: 2}, top: [8, 1], dropout: 0.1}
optimizer:
  dense: {type: adam, lr: 0.01}
  tables: {type: rowwise_adagrad, lr: 0.05}
  warmup_steps: 3
train: {batch: 16, epochs: 2, seed: 7}
