repo:
  namespace: sparsedist
  api: v2.0
