#pragma once

#include <filesystem>
#include <memory>

#include "lib/metrics/recommendation.hpp"

namespace sparsedist {

inline constexpr std::string_view recommendations_header = "user,rank,item,score\n";

/// Writes a row for each user and item, a batch of users at a time. The file appears only on
/// `commit`.
class RecommendationWriter {
 public:
  virtual ~RecommendationWriter() = default;

  virtual void append(std::span<const std::string> users,
                      std::span<const std::vector<Ranked>> lists) = 0;
  virtual void commit() = 0;
  /// How many cells gained a `'`.
  virtual std::int64_t guarded_cells() const { return 0; }
};

/// It refers to the catalogue.
std::unique_ptr<RecommendationWriter> make_recommendation_writer(const std::filesystem::path& path,
                                                                 std::int64_t rows,
                                                                 const Catalogue& catalogue);

}  // namespace sparsedist
