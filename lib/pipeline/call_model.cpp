#include "lib/pipeline/pipeline.hpp"

namespace sparsedist {
namespace {

class OneBatch : public BatchSource {
 public:
  explicit OneBatch(const Batch& batch) : batch_(batch) {}

  std::int64_t batches() const override { return 1; }

  bool try_take(Batch& copy) override {
    copy.samples = batch_.samples;
    const auto duplicate = [](auto& to, const auto& from) {
      to.reset(from.size());
      std::copy_n(from.data(), from.size(), to.data());
    };
    duplicate(copy.rows, batch_.rows);
    duplicate(copy.labels, batch_.labels);
    duplicate(copy.weights, batch_.weights);
    duplicate(copy.dense, batch_.dense);
    duplicate(copy.offsets, batch_.offsets);
    duplicate(copy.ids, batch_.ids);
    duplicate(copy.narrow_ids, batch_.narrow_ids);
    return true;
  }

 private:
  const Batch& batch_;
};

}  // namespace

std::vector<float> call_model(Model& model, const Batch& batch) {
  std::vector<float> logits;
  OneBatch source(batch);
  Pipeline pipeline(model, source,
                    {.schedule = evaluation_schedule(), .on_step = [&](const StepReport& report) {
                       logits.assign(report.logits.begin(), report.logits.end());
                     }});
  pipeline.step();
  pipeline.flush();
  return logits;
}

}  // namespace sparsedist
