#include "tests/doubles/lane_threads.hpp"

#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "tests/doubles/cuda_double.hpp"

namespace sparsedist::doubles {
namespace {

constexpr int most_lanes = 32;

struct Room {
  std::array<float, most_lanes> values;
  std::array<Meeting, most_lanes> purposes;
};

std::array<Room, 2> rooms;  // in turn, so that one wait a meeting is enough
std::atomic<unsigned> meetings = 0;
std::atomic<int> arrived = 0;

int running_threads = 1;
const std::function<void(int)>* running_work = nullptr;
std::array<sem_t, most_lanes> starts;
sem_t finishes;

void take_part(int thread) {
  (*running_work)(thread);
  meet(Meeting::end, thread);
}

void start_threads(int count) {
  static int started = (sem_init(&finishes, 0, 0), 1);
  for (; started < count; ++started) {
    sem_init(&starts[started], 0, 0);
    std::thread([thread = started] {
      for (;; sem_post(&finishes)) {
        while (sem_wait(&starts[thread]) != 0) continue;
        take_part(thread);
      }
    }).detach();
  }
}

}  // namespace

int& lane_count() {
  static int count = std::stoi(environment("DOUBLE_LANES", "4"));
  return count;
}

void run_on_lane_threads(int threads, const std::function<void(int)>& work) {
  start_threads(threads);
  running_threads = threads;
  running_work = &work;
  for (int thread = 1; thread < threads; ++thread) sem_post(&starts[thread]);
  take_part(0);
  for (int thread = 1; thread < threads;) thread += sem_wait(&finishes) == 0;
}

std::span<const float> meet(Meeting purpose, int lane, float value) {
  const unsigned number = meetings;
  Room& room = rooms[number % 2];
  room.values[lane] = value;
  room.purposes[lane] = purpose;
  if (++arrived == running_threads) {
    for (int other = 0; other < running_threads; ++other) {
      if (room.purposes[other] != purpose) violate("the lanes of a row have gone different ways");
    }
    arrived = 0;
    ++meetings;
    if (running_threads > 1) syscall(SYS_futex, &meetings, FUTEX_WAKE_PRIVATE, most_lanes);
  }
  // The standard waits yield first, which on a busy machine gives away a whole time slice.
  while (meetings == number) syscall(SYS_futex, &meetings, FUTEX_WAIT_PRIVATE, number, nullptr);
  return std::span(room.values).first(running_threads);
}

}  // namespace sparsedist::doubles
