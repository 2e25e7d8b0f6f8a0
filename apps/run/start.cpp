#include "apps/run/start.hpp"

#include "io/data/data_file.hpp"
#include "io/job/changes.hpp"

namespace sparsedist {

Start::Start(Kind how, const std::filesystem::path& model)
    : kind(how),
      file(std::make_unique<ModelFile>(model)),
      stored(parse_stored_job(file->header().job, file->name())) {
  if (stored.data.follows_model) return;
  try {
    DataSpec data = stored.data;
    read_ids_as_in(data.train, data);
    set_id_reading(stored, id_kinds(data), data.normalize);
    stored.data.follows_model = true;
  } catch (const InputError&) {
    // The training data is gone, so each data set's ids count as they are.
  }
}

Start Start::of_training(Job& job, const std::string& checkpoint) {
  if (checkpoint.empty() && job.train.init_from.empty()) return {};
  Start start =
      checkpoint.empty() ? Start(init_from, job.train.init_from) : Start(resume, checkpoint);
  follow_reading(job, start.stored);
  (start.kind == resume ? check_resumable : check_same_model)(job, start.stored,
                                                              start.file->name());
  start.file->refuse_compact("training needs the full model");
  return start;
}

Data Start::open_training_data(Session& session, Job& job,
                               const std::filesystem::path& cache) const {
  DataOptions reading{.default_cache = cache};
  if (file) reading.fitted = file->header().dense;
  if (kind == resume) session.log().set_step(file->header().steps);
  Data data = session.open(job.data, reading);
  set_id_reading(job, data.id_kinds, data.normalizes);
  if (kind == resume && data.fingerprint != file->header().fingerprint) {
    throw InputError(
        "data.train now holds other samples ({}) than {} was trained on ({}); --resume cannot "
        "change it, but train.init_from starts a new run from that model",
        data.train_samples, file->name(), file->header().train_samples);
  }
  return data;
}

}  // namespace sparsedist
