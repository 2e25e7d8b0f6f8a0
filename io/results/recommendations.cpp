#include "io/results/recommendations.hpp"

#include <fmt/compile.h>

#include <optional>

#include "io/files/text_file.hpp"
#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/results/csv.hpp"

namespace sparsedist {
namespace {

class CsvRecommendations : public RecommendationWriter {
 public:
  CsvRecommendations(const std::filesystem::path& path, const Catalogue& catalogue)
      : whole_(path), file_(whole_.draft()), catalogue_(catalogue) {
    file_.write(recommendations_header);
  }

  void append(std::span<const std::string> users,
              std::span<const std::vector<Ranked>> lists) override {
    fmt::memory_buffer lines;
    for (std::size_t u = 0; u < users.size(); ++u) {
      const std::string user = csv_cell(users[u]);
      if (looks_like_formula(users[u])) guarded_ += std::ssize(lists[u]);
      for (int rank = 1; const auto& [score, item] : lists[u]) {
        const std::string& name = catalogue_.names[item];
        guarded_ += looks_like_formula(name);
        fmt::format_to(fmt::appender(lines), FMT_COMPILE("{},{},{},{}\n"), user, rank++,
                       csv_cell(name), score);
      }
    }
    file_.write({lines.data(), lines.size()});
  }

  void commit() override {
    file_.flush();
    whole_.commit();
  }

  std::int64_t guarded_cells() const override { return guarded_; }

 private:
  WholeFile whole_;
  TextFile file_;
  const Catalogue& catalogue_;
  std::int64_t guarded_ = 0;
};

class Hdf5Recommendations : public RecommendationWriter {
 public:
  Hdf5Recommendations(const std::filesystem::path& path, std::int64_t rows,
                      const Catalogue& catalogue)
      : whole_(path),
        file_(h5::File::create(whole_.draft())),
        columns_({file_.create_dataset("/user", h5::Type::string, {rows}),
                  file_.create_dataset("/rank", h5::Type::int32, {rows}),
                  file_.create_dataset("/item", h5::Type::string, {rows}),
                  file_.create_dataset("/score", h5::Type::float32, {rows})}),
        catalogue_(catalogue) {
    file_.set_format(recommendations_format);
  }

  void append(std::span<const std::string> users,
              std::span<const std::vector<Ranked>> lists) override {
    std::vector<std::string> of_users, items;
    std::vector<std::int32_t> ranks;
    std::vector<float> scores;
    for (std::size_t u = 0; u < users.size(); ++u) {
      for (int rank = 1; const auto& [score, item] : lists[u]) {
        of_users.push_back(users[u]);
        ranks.push_back(rank++);
        items.push_back(catalogue_.names[item]);
        scores.push_back(score);
      }
    }
    if (ranks.empty()) return;
    const h5::Slab slab{std::exchange(written_, written_ + std::ssize(ranks)), std::ssize(ranks)};
    columns_->user.write_strings(slab, of_users);
    columns_->rank.write(slab, ranks.data());
    columns_->item.write_strings(slab, items);
    columns_->score.write(slab, scores.data());
  }

  void commit() override {
    columns_.reset();
    file_.close();
    whole_.commit();
  }

 private:
  struct Columns {
    h5::Dataset user, rank, item, score;
  };

  WholeFile whole_;
  h5::File file_;
  std::optional<Columns> columns_;
  const Catalogue& catalogue_;
  std::int64_t written_ = 0;
};

}  // namespace

std::unique_ptr<RecommendationWriter> make_recommendation_writer(const std::filesystem::path& path,
                                                                 std::int64_t rows,
                                                                 const Catalogue& catalogue) {
  if (path.extension() == ".csv") return std::make_unique<CsvRecommendations>(path, catalogue);
  return std::make_unique<Hdf5Recommendations>(path, rows, catalogue);
}

}  // namespace sparsedist
