// Replaces operator new, and so is a program of its own.

#include <gtest/gtest.h>

#include <cstdlib>
#include <new>

#include "tests/lib/support/small_log.hpp"
#include "tests/test_world.hpp"

// The linker's bounds of this program's code, which includes the library but not MPI or oneDNN.
extern "C" const char __executable_start, etext;  // NOLINT(bugprone-reserved-identifier)

namespace {

thread_local bool is_counting = false;
int allocations = 0;

void count_if_ours(const void* caller) {
  // On a GPU, each of Kokkos's launches calls new.
  allocations += is_counting && sparsedist::device_is_host() && caller >= &__executable_start &&
                 caller < &etext;
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  count_if_ours(__builtin_return_address(0));
  return std::malloc(bytes);
}

[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  count_if_ours(__builtin_return_address(0));
  const auto unit = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(unit, (bytes + unit - 1) / unit * unit);
}

void operator delete(void* data) noexcept { std::free(data); }
void operator delete(void* data, std::size_t) noexcept { std::free(data); }
void operator delete(void* data, std::align_val_t) noexcept { std::free(data); }

namespace sparsedist::testing {
namespace {

/// The tests' own source allocates, so it is not counted.
struct UncountedSource : SampleSource {
  using SampleSource::SampleSource;

  bool try_take(Batch& batch) override {
    const bool was_counting = std::exchange(is_counting, false);
    allocations += static_cast<int>(allocation_count());
    SampleSource::try_take(batch);
    allocations -= static_cast<int>(allocation_count());
    is_counting = was_counting;
    return true;
  }
};

int allocations_in(Pipeline& pipeline, int steps) {
  allocations = -static_cast<int>(allocation_count());
  is_counting = true;
  for (int step = 0; step < steps; ++step) pipeline.step();
  is_counting = false;
  return allocations + static_cast<int>(allocation_count());
}

TEST(Allocation, ASteadyStepMakesNone) {
  for (const std::string_view schedule : schedule_names()) {
    for (const ModelType type : {ModelType::dlrm, ModelType::dcnv2, ModelType::mmoe}) {
      Experiment experiment = small_dlrm();
      experiment.model.type = type;
      experiment.model.batch_norm = experiment.model.wide = type == ModelType::mmoe;
      experiment.model.experts = {{4}, 2};
      experiment.tables[0].sharding = Sharding::row_wise;
      experiment.tables[2].sharding = Sharding::data_parallel;
      experiment.steps = 200;
      const auto transport = make_transport(test_world());
      const auto model = build_model(experiment, *transport);
      UncountedSource source(experiment);
      Pipeline pipeline(*model, source, {named_schedule(schedule), 0});
      EXPECT_GT(allocations_in(pipeline, 40), 0);  // until every context has met every batch
      EXPECT_EQ(allocations_in(pipeline, 120), 0) << schedule;
    }
  }
}

TEST(Allocation, NorDoesOneWithKeysAndCaches) {
  Experiment experiment = small_dlrm();
  experiment.tables[0].collision_free = {.every = 5};
  experiment.tables[0].tail = {4, 2};
  experiment.tables[0].store = Store::disk;
  experiment.tables[1].store = Store::host;
  experiment.tables[1].prune = {4, 3};
  experiment.steps = 100;
  const auto transport = make_transport(test_world());
  const auto model = build_model(experiment, *transport);
  UncountedSource source(experiment);
  Pipeline pipeline(*model, source, {});
  EXPECT_GT(allocations_in(pipeline, 40), 0);
  EXPECT_EQ(allocations_in(pipeline, 40), 0);
}

TEST(Allocation, NorDoesOneOverSequences) {
  for (const ModelType type : {ModelType::din, ModelType::sasrec, ModelType::hstu}) {
    Experiment experiment = small_log(type);
    experiment.schema.tasks[0].retrieval.in_batch = true;
    experiment.schema.tasks[0].retrieval.draws = 0;  // so that the batches repeat
    experiment.steps = 100;
    const auto transport = make_transport(test_world());
    const auto model = build_model(experiment, *transport);
    UncountedSource source(experiment);
    Pipeline pipeline(*model, source, {});
    EXPECT_GT(allocations_in(pipeline, 40), 0);
    EXPECT_EQ(allocations_in(pipeline, 40), 0) << name_of(type);
  }
}

}  // namespace
}  // namespace sparsedist::testing
