// What exports compute is tested through ONNX Runtime, in tests/e2e/exports.py.

#include <gtest/gtest.h>

#include "io/onnx/emitters.hpp"
#include "lib/ops/node_keys.hpp"
#include "tests/io/shared_folder.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {
namespace {

TEST(Export, EachOpHasAnEmitterOrIsMadeOfOthers) {
  for (const OpDef* op : all_ops()) {
    const bool is_node = op->forward || op->traits.is_lookup;
    // A retrieval model is exported up to its match.
    EXPECT_EQ(exporting::has_emitter(op->name), is_node && op->name != "match") << op->name;
  }
}

TEST(Export, AnyOtherIsRefusedByName) {
  const SharedFolder folder;
  const ModelFile model(PROJECT_FOLDER "/tests/stored/v1/fp32.h5");
  const OpDef unheard_of{"oracle"};
  const Graph graph{.nodes = {{"answer", &unheard_of}}};
  const DataSpec data;
  exporting::OnnxFile file(folder / "model.onnx", "0");
  exporting::Translation translation(file, test_world(), model, data, graph);
  EXPECT_EQ(message_of([&] { translation.translate({0}); }),
            "node 'answer': the op oracle cannot be exported");
}

}  // namespace
}  // namespace sparsedist
