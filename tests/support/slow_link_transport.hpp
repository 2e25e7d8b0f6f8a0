#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "mpi/transport.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Makes one host behave like a cluster. An operation finishes no sooner than `latency_seconds`
/// after its bytes have crossed this rank's link, which carries one operation's at a time.
/// The delay uses no processor time, so other work can hide it.
class SlowLinkTransport final : public Transport {
 public:
  struct Link {
    double latency_seconds;
    double bytes_per_second;
  };

  SlowLinkTransport(const World& world, std::unique_ptr<Transport> inner, Link link)
      : rank_(world.rank()), size_(world.size()), inner_(std::move(inner)), link_(link) {}

  std::string_view name() const override { return "slow-link"; }

  Request all_to_all(Channel channel, Stream stream, std::span<const Block> send,
                     std::span<const Block> receive) override {
    return delay(inner_->all_to_all(channel, stream, send, receive),
                 std::max(remote_bytes(send), remote_bytes(receive)));
  }

  Request all_reduce(Channel channel, Stream stream, std::span<float> values) override {
    return delay(inner_->all_reduce(channel, stream, values),
                 2 * values.size_bytes() * (size_ - 1) / size_);
  }

  bool finish(Request request) override {
    const auto entry = std::ranges::find(arrivals_, request, &Arrival::request);
    if (now() < entry->time || !inner_->finish(request)) return false;
    arrivals_.erase(entry);
    return true;
  }

  void progress() override { inner_->progress(); }

 private:
  struct Arrival {
    Request request;
    double time;
  };

  static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
  }

  std::size_t remote_bytes(std::span<const Block> blocks) const {
    std::size_t bytes = 0;
    for (const Block block : blocks) bytes += block.size();
    return bytes - blocks[rank_].size();
  }

  Request delay(Request request, std::size_t bytes) {
    link_free_ = std::max(link_free_, now()) + static_cast<double>(bytes) / link_.bytes_per_second;
    arrivals_.push_back({request, link_free_ + link_.latency_seconds});
    return request;
  }

  int rank_;
  int size_;
  std::unique_ptr<Transport> inner_;
  Link link_;
  double link_free_ = 0;
  std::vector<Arrival> arrivals_;
};

}  // namespace sparsedist
