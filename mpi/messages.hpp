#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace sparsedist {

/// Non-blocking sends and receives of any size that finish together. Reusable without allocating.
class Messages {
 public:
  void send(std::span<const std::byte> bytes, int to, int tag, MPI_Comm comm) {
    in_pieces(bytes, [&](const std::byte* data, int size, MPI_Request* request) {
      MPI_Isend(data, size, MPI_BYTE, to, tag, comm, request);
    });
  }

  void receive(std::span<std::byte> bytes, int from, int tag, MPI_Comm comm) {
    in_pieces(bytes, [&](std::byte* data, int size, MPI_Request* request) {
      MPI_Irecv(data, size, MPI_BYTE, from, tag, comm, request);
    });
  }

  void reserve(int messages) { requests_.reserve(messages); }

  /// For the request of any other non-blocking call.
  MPI_Request* add() { return &requests_.emplace_back(); }

  /// Advances the messages.
  bool done() {
    int all = 1;
    if (!requests_.empty()) {
      MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &all, MPI_STATUSES_IGNORE);
    }
    if (all) requests_.clear();
    return all != 0;
  }

 private:
  /// MPI counts in ints. Pieces with one tag arrive in order, and both sides skip an empty message.
  template <class Byte, class Post>
  void in_pieces(std::span<Byte> bytes, Post post) {
    constexpr std::size_t piece = std::size_t{1} << 30;
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      post(bytes.data() + at, static_cast<int>(std::min(piece, bytes.size() - at)), add());
    }
  }

  std::vector<MPI_Request> requests_;
};

}  // namespace sparsedist
