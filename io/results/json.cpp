#include "io/results/json.hpp"

#include <nlohmann/json.hpp>

namespace sparsedist {

std::string to_json(const Fields& fields) {
  auto object = nlohmann::ordered_json::object();
  for (const Field& field : fields) {
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  }
  return object.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace sparsedist
