#include "io/onnx/export.hpp"

#include "io/data/scramble.hpp"
#include "io/onnx/emitters.hpp"
#include "io/results/predictions.hpp"

namespace sparsedist::exporting {
namespace {

/// From all the model's checksums.
std::string stamp_of(const ModelFile& model) {
  std::uint64_t hash = 0;
  for (const std::string& path : model.file().datasets_under("/")) {
    const h5::Dataset dataset = model.file().dataset(path);
    if (dataset.has_attribute("checksum"))
      hash = scramble(hash, dataset.attribute<std::uint64_t>("checksum"));
  }
  return fmt::format("{:016x}", hash);
}

/// TaskLoss::prediction, for all of a task's columns.
Tensor predictions_of(const TaskSpec& task, const Tensor& output) {
  if (task.type == TaskType::multiclass) return output.op("Softmax");
  const Tensor wide = output.as(Element::float64);
  // A runtime's Sigmoid is an approximation, which is poor for the small chances of clicks.
  const Tensor value = task.type != TaskType::regression
                           ? (wide.op("Neg").op("Exp") + 1).op("Reciprocal")
                       : task.loss == RegressionLoss::poisson ? wide.op("Exp") * task.mean
                                                              : wide * task.deviation + task.mean;
  return value.as(Element::float32);
}

void add_predictions(Translation& translation) {
  const Graph& graph = translation.graph;
  const std::vector<PredictedColumn> columns = predicted_columns(graph.schema.tasks);
  check_prediction_names(columns, {});
  std::vector<int> ends;
  ends.reserve(graph.outputs.size());
  for (const Named& output : graph.outputs) ends.push_back(output.index);
  translation.translate(ends);

  std::vector<Tensor> parts;
  for (std::size_t t = 0; t < ends.size(); ++t)
    parts.push_back(predictions_of(graph.schema.tasks[t], translation.value(ends[t])));
  const Tensor all = joined(parts);
  OnnxFile& file = translation.file;
  for (const PredictedColumn& column : columns) {
    Tensor value = all.sliced(column.place, std::max<std::int64_t>(std::ssize(column.classes), 1));
    if (column.kind == PredictedColumn::likeliest_class) {
      const Tensor classes{&file, file.texts(column.classes), Element::text};
      value = classes[value.op("ArgMax", {}, {{"axis", std::int64_t{1}}})];
    }
    file.output(column.name, value.squeezed().name, value.type, {"n"});
  }
}

void add_query(Translation& translation) {
  const int query = translation.graph.outputs.at(1).index;
  translation.translate({query});
  translation.file.output("query", translation.value(query).name, Element::float32,
                          {"n", std::int64_t{translation.graph.nodes[query].width}});
}

}  // namespace

std::filesystem::path items_beside(std::filesystem::path path) {
  return path.replace_extension(".items.h5");
}

std::vector<std::filesystem::path> export_model(World& world, const Subject& subject,
                                                const std::filesystem::path& path) {
  const std::string stamp = stamp_of(subject.model);
  OnnxFile file(path, stamp);
  Translation translation(file, world, subject.model, subject.data, subject.graph);
  const bool retrieves = subject.graph.schema.retrieval() != nullptr;
  retrieves ? add_query(translation) : add_predictions(translation);
  const std::string description = describe_inputs(subject, file.input_names(), stamp);
  if (retrieves) write_items(subject, stamp, items_beside(path));
  std::vector<std::filesystem::path> written = file.commit(description);
  if (retrieves) written.push_back(items_beside(path));
  return written;
}

}  // namespace sparsedist::exporting
