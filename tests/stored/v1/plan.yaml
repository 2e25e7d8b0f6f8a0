format: sparsedist-plan
format_version: 1
world_size: 2
tables:
  user: {rows: 40, dim: 5, sharding: row_wise}
  item: {rows: 300, dim: 5, sharding: table_wise, ranks: [1]}
  tags: {rows: 20, dim: 5, sharding: table_wise, ranks: [1]}
  site: {rows: 11, dim: 5, sharding: table_wise, ranks: [0]}
