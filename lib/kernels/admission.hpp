#pragma once

// The kernels of collision-free tables. A *stranger* is a key without a row. Before an update, the
// batch's strangers are put in a bucket for each partition, and those that earn a row get one, so
// that no gradient of theirs is lost.

#include "lib/kernels/hash_partition.hpp"
#include "lib/kernels/scan.hpp"

namespace sparsedist {

/// A stranger gets a row past the shard's own: see ShardView.
void find_hashed_rows(Stream stream, const Keys& keys, std::uint32_t* rows);

struct Stranger {
  std::uint64_t key;
  std::uint32_t count;
  std::uint32_t row;  ///< that it was given in its partition, or `nowhere`
};

/// One step's, for all of a rank's shards.
struct Admission {
  const HashView* views;
  int view_count;
  std::int64_t buckets;
  std::uint32_t* sizes;   ///< of the buckets; 0 between steps
  std::uint64_t* starts;  ///< one more than there are buckets
  Stranger* strangers;    ///< with room for all keys
};

// In this order, and each for all groups of keys. `rows` are those that were found for them.
void note_uses(Stream stream, const Admission& admission, const Keys& keys,
               const std::uint32_t* rows);
void lay_out_buckets(Stream stream, const Admission& admission, ScanWorkspace& workspace);
void gather_strangers(Stream stream, const Admission& admission, const Keys& keys,
                      const std::uint32_t* rows);
void admit_strangers(Stream stream, const Admission& admission);
void find_admitted_rows(Stream stream, const Keys& keys, std::uint32_t* rows);
/// Any cache must hold them.
void start_admitted_rows(Stream stream, const Admission& admission);

/// Gives every row `no_key`.
void clear_keys(Stream stream, const HashView& view);
/// Fills the probes, which must be zero, from the keys.
void link_rows(Stream stream, const HashView& view);

namespace cpu {
void find_hashed_rows(const Keys& keys, std::uint32_t* rows);
}

}  // namespace sparsedist
