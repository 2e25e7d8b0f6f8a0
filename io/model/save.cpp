#include <algorithm>
#include <bit>
#include <map>

#include "io/model/host_window.hpp"
#include "io/model/model_file.hpp"
#include "lib/batch/batch.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

template <class T>
bool all_finite(std::span<const std::byte> floats) {
  constexpr std::uint32_t exponent = 0x7f800000;
  const auto* values = reinterpret_cast<const T*>(floats.data());
  std::uint32_t overflows = 0;
  for (std::size_t i = 0; i < floats.size() / sizeof(T); ++i) {
    overflows |= (std::bit_cast<std::uint32_t>(float{values[i]}) & exponent) == exponent;
  }
  return !overflows;
}

/// A part that holds only some columns of its rows.
struct Stripe {
  std::size_t array;
  int rank;
  StateArray::Part part;
};
/// The stripes that make up some rows of an array.
using Band = std::vector<Stripe>;

class Saver {
 public:
  Saver(World& world, ArrayWriter& writer, std::span<const StateArray> state, std::int64_t steps)
      : world_(world), writer_(writer), state_(state), steps_(steps), window_(world) {}

  void write_all() {
    std::vector<Stripe> own;
    for (std::size_t i = 0; i < state_.size(); ++i) {
      for (const StateArray::Part& part : state_[i].parts) {
        if (part.is_copy || part.columns == h5::row_length(state_[i].shape)) continue;
        own.push_back({i, world_.rank(), part});
      }
    }
    // Every rank takes the bands in one order, so none waits in a circle.
    std::map<std::pair<std::size_t, std::int64_t>, Band> bands;
    for (const auto& of_rank : all_gather(world_, own)) {
      for (const Stripe& stripe : of_rank)
        bands[{stripe.array, stripe.part.first_row}].push_back(stripe);
    }
    for (const auto& [where, band] : bands) {
      if (std::ranges::count(band, world_.rank(), &Stripe::rank) > 0) write_band(band);
    }
    for (std::size_t i = 0; i < state_.size(); ++i) write_whole_rows(i);
  }

 private:
  std::span<const std::byte> read(std::size_t i, const StateArray::Part& part,
                                  const h5::Slab& slab) {
    const auto values = window_.read({state_[i], part, slab});
    if ((state_[i].type == StateType::float32 && !all_finite<float>(values)) ||
        (state_[i].type == StateType::bfloat16 && !all_finite<Bf16>(values))) {
      throw Error("{} is not finite after step {}, so the model is not saved", state_[i].path,
                  steps_);
    }
    return values;
  }

  void write_whole_rows(std::size_t i) {
    for (const StateArray::Part& part : state_[i].parts) {
      if (part.is_copy || part.columns != h5::row_length(state_[i].shape)) continue;
      for (const h5::Slab& slab : pieces_of(state_[i], part)) {
        writer_.write(i, slab.first_row, slab.rows, read(i, part, slab).data());
      }
    }
  }

  /// Writing stripes would take a write a row. So each holder takes a share of the rows, and in
  /// each round gathers a piece of its share from the others.
  void write_band(const Band& band) {
    const StateArray& array = state_[band[0].array];
    const std::int64_t row_bytes = h5::row_length(array.shape) * element_bytes(array.type);
    const int holders = static_cast<int>(band.size());
    std::vector<std::vector<h5::Slab>> pieces;
    std::size_t rounds = 0;
    for (int holder = 0; holder < holders; ++holder) {
      const std::int64_t first = share_begin(band[0].part.rows, holder, holders);
      const std::int64_t end = share_begin(band[0].part.rows, holder + 1, holders);
      pieces.push_back(h5::pieces_of({band[0].part.first_row + first, end - first}, row_bytes));
      rounds = std::max(rounds, pieces.back().size());
    }
    for (std::size_t round = 0; round < rounds; ++round) {
      std::vector<std::pair<h5::Slab, Bytes>> gathered;
      for (int holder = 0; holder < holders; ++holder) {
        if (round >= pieces[holder].size()) continue;
        const h5::Slab& slab = pieces[holder][round];
        if (band[holder].rank == world_.rank()) {
          gathered.emplace_back(slab, gather_rows(band, slab, row_bytes));
          continue;
        }
        for (const Stripe& stripe : band) {
          if (stripe.rank != world_.rank()) continue;
          world_.send(band[holder].rank, read(stripe.array, stripe.part, slab));
        }
      }
      for (const auto& [slab, rows] : gathered) {
        writer_.write(band[0].array, slab.first_row, slab.rows, rows.data());
      }
    }
  }

  Bytes gather_rows(const Band& band, const h5::Slab& slab, std::int64_t row_bytes) {
    const std::int64_t size = element_bytes(state_[band[0].array].type);
    Bytes rows(slab.rows * row_bytes);
    for (const auto& [array, rank, part] : band) {
      const Bytes received = rank == world_.rank() ? Bytes() : world_.receive(rank);
      const std::byte* from =
          rank == world_.rank() ? read(array, part, slab).data() : received.data();
      for (std::int64_t row = 0; row < slab.rows; ++row) {
        std::copy_n(from + row * part.columns * size, part.columns * size,
                    &rows[row * row_bytes + part.first_column * size]);
      }
    }
    return rows;
  }

  World& world_;
  ArrayWriter& writer_;
  std::span<const StateArray> state_;
  std::int64_t steps_;
  HostWindow window_;
};

}  // namespace

void save_model(World& world, const std::filesystem::path& target, const ModelHeader& header,
                std::span<const StateArray> state, const ArrayWriter::BeforeCommit& before_commit) {
  world.enter_phase("saving");
  std::vector<ArrayLayout> arrays;
  for (const StateArray& array : state) {
    arrays.push_back({stored_path(array.path), stored_type(array.type), array.shape});
  }
  ArrayWriter writer(world, target, std::move(arrays),
                     [&](const h5::File& file) { write_header(file, header); });
  Saver(world, writer, state, header.steps).write_all();
  writer.commit(before_commit);
}

}  // namespace sparsedist
