#pragma once

#include <array>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "mpi/communicator.hpp"
#include "mpi/failure.hpp"
#include "mpi/messages.hpp"
#include "mpi/serialize.hpp"

namespace sparsedist {

/// The watchdogs' communicator. No call but `close` blocks, even if the peer is dead.
class Control {
 public:
  enum Kind {
    heartbeat,  ///< a Pulse, between rank 0 and each other rank
    report,     ///< a Failure, to rank 0
    claim,      ///< a Failure that the sender is about to print, to everyone
    verdict,    ///< a Status: the message is out, so get ready to exit
    goodbye,    ///< the sender is ready to exit
    dismissal   ///< every rank is, so exit
  };

  struct Message {
    Kind kind;
    int from;
    std::span<const std::byte> bytes;  ///< valid until the next receive
  };

  /// Collective.
  Control();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Allocates nothing, and skips a peer that has not taken the last one.
  void beat(const Pulse& pulse);
  void send(Kind kind, int to, Bytes bytes);
  void send_to_others(Kind kind, const Bytes& bytes);
  std::optional<Message> receive();

  int goodbyes() const { return goodbyes_; }
  bool is_dismissed() const { return is_dismissed_; }
  bool has_sent_all() { return in_flight_.done(); }

  /// Collective: leaves no message in flight, as MPI_Finalize demands.
  void close();

 private:
  struct Peer {
    int rank = 0;
    Pulse pulse;
    Messages in_flight;
  };

  Communicator comm_;
  int rank_ = comm_.rank();
  int size_ = comm_.size();
  std::vector<Peer> peers_;
  std::list<Bytes> sent_;
  Messages in_flight_;
  Bytes received_;
  int goodbyes_ = 0;
  bool is_dismissed_ = false;
};

}  // namespace sparsedist
