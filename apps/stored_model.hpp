#pragma once

// What the commands that read a model share.

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "apps/session.hpp"
#include "io/model/model_file.hpp"

namespace sparsedist {

/// The model's own job, with `settings` applied, and with any `inputs` as its evaluation data.
/// Refuses a setting that would make it another model.
Job job_of(const ModelFile& file, Settings settings, std::span<const std::string> inputs = {});

/// The weights alone, spread over the session's ranks.
std::unique_ptr<Model> load_for_inference(Session& session, const ModelFile& file,
                                          const Data& data);

/// The training run's cache if it lies beside the model and can be written, or else `otherwise`.
std::filesystem::path cache_of_run(const ModelFile& file, const std::filesystem::path& otherwise);

/// Refuses an output that is one of the inputs, or whose folder cannot be made.
void prepare_output(const std::filesystem::path& out, std::span<const std::string> inputs);

/// A cache that lasts as long as a command. It lies beside an output, where all ranks can see it.
class ScratchFolder {
 public:
  /// Collective. Creates nothing.
  ScratchFolder(World& world, const std::filesystem::path& beside);
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path path() const { return path_; }

 private:
  void remove() const;

  World& world_;
  std::string path_;
};

}  // namespace sparsedist
