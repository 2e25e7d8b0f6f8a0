#include "mpi/control.hpp"

#include <algorithm>
#include <thread>

namespace sparsedist {

Control::Control() : received_(sizeof(Pulse)) {
  for (int peer = 0; peer < size_; ++peer) {
    if ((peer == 0) != (rank_ == 0)) peers_.push_back({.rank = peer});
  }
}

void Control::beat(const Pulse& pulse) {
  for (Peer& peer : peers_) {
    if (!peer.in_flight.done()) continue;
    peer.pulse = pulse;
    peer.in_flight.send(std::as_bytes(std::span(&peer.pulse, 1)), peer.rank, heartbeat,
                        comm_.get());
  }
}

void Control::send(Kind kind, int to, Bytes bytes) {
  in_flight_.send(sent_.emplace_back(std::move(bytes)), to, kind, comm_.get());
}

void Control::send_to_others(Kind kind, const Bytes& bytes) {
  for (int peer = 0; peer < size_; ++peer) {
    if (peer != rank_) send(kind, peer, bytes);
  }
}

std::optional<Control::Message> Control::receive() {
  int found = 0;
  MPI_Status status;
  // A probe that finds nothing advances MPI, so the next one may find what that brought in.
  for (int attempt = 0; attempt < 2 && !found; ++attempt) {
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_.get(), &found, &status);
  }
  if (!found) return std::nullopt;
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  received_.resize(size);
  MPI_Recv(received_.data(), size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, comm_.get(),
           MPI_STATUS_IGNORE);
  if (status.MPI_TAG == goodbye) ++goodbyes_;
  if (status.MPI_TAG == dismissal) is_dismissed_ = true;
  return Message{static_cast<Kind>(status.MPI_TAG), status.MPI_SOURCE, received_};
}

void Control::close() {
  for (const Peer& peer : peers_) send(goodbye, peer.rank, Bytes(1));
  const auto delivered = [](Peer& peer) { return peer.in_flight.done(); };
  while (goodbyes_ < std::ssize(peers_) || !in_flight_.done() ||
         !std::ranges::all_of(peers_, delivered)) {
    if (!receive()) std::this_thread::yield();
  }
}

}  // namespace sparsedist
