#pragma once

#include "tests/lib/support/experiment.hpp"

namespace sparsedist::testing {

/// The tests' transport, counting what passes through it.
struct Meter : Transport {
  Transport& inner = test_transport();
  int peer = 0;
  std::size_t vector_bytes = 0;  ///< and gradients, between this rank and the peer
  int operations = 0;

  std::string_view name() const override { return inner.name(); }
  Request all_to_all(Channel channel, Stream stream, std::span<const Block> send,
                     std::span<const Block> receive) override {
    ++operations;
    if (channel == Channel::embeddings) vector_bytes += send[peer].size() + receive[peer].size();
    return inner.all_to_all(channel, stream, send, receive);
  }
  Request all_reduce(Channel channel, Stream stream, std::span<float> values) override {
    ++operations;
    return inner.all_reduce(channel, stream, values);
  }
  bool finish(Request request) override { return inner.finish(request); }
  void progress() override { inner.progress(); }
};

}  // namespace sparsedist::testing
