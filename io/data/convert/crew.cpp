#include "io/data/convert/crew.hpp"

#include <algorithm>

#include "mpi/collectives.hpp"

namespace sparsedist {

struct Crew::Message {
  auto members() { return std::tie(payload, is_busy, status, error); }

  Bytes payload;
  bool is_busy = false;
  Status status = Status::done;
  std::string error;
};

void Crew::run(World& world, const Work& work) {
  Crew crew(world);
  try {
    work(crew);
    crew.meet();
  } catch (const std::exception& error) {
    if (crew.all_know_of_failure_) throw;
    const auto* ours = dynamic_cast<const Error*>(&error);
    crew.round({.status = ours ? ours->status() : Status::failed, .error = error.what()});
  }
}

std::vector<Crew::Message> Crew::round(const Message& message) {
  report_progress();
  std::vector<Message> messages = all_gather(world_, message);
  for (const Message& other : messages) {
    if (other.status == Status::done) continue;
    all_know_of_failure_ = true;
    if (other.status == Status::bad_input) throw InputError("{}", other.error);
    throw Error("{}", other.error);
  }
  return messages;
}

std::vector<Bytes> Crew::exchange_bytes(Bytes bytes) {
  std::vector<Bytes> payloads;
  if (is_alone_) {
    round({.is_busy = true});
    payloads.push_back(std::move(bytes));
  } else {
    for (Message& message : round({std::move(bytes)}))
      payloads.push_back(std::move(message.payload));
  }
  return payloads;
}

void Crew::split_up(const Work& work) {
  is_alone_ = true;
  work(*this);
  is_alone_ = false;
  while (std::ranges::any_of(round({}), &Message::is_busy)) {
  }
}

}  // namespace sparsedist
