#include "io/data/read/id_list.hpp"

#include "io/data/read/ids.hpp"
#include "io/data/read/row_reader.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

void visit_id_list(const std::string& path, const DataSpec& spec, const FeatureSpec& feature,
                   const VisitId& visit) {
  const IdReader ids(spec, feature);
  RowReader reader(path, spec);
  reader.set_delimiter("\t");
  reader.visit_rows(1, [&](auto cells) {
    if (cells.size() > 1) throw InputError("a tab divides the line; give one id a line");
    if (reader.lines() > 1 && !spec.quoting) {
      throw InputError("a quoted id spans several lines; set data.quoting to none or csv");
    }
    const std::string_view text = trim(cells[0]);
    visit(text, ids.is_missing(text) ? std::nullopt : ids.counted_id(text));
    return true;
  });
}

}  // namespace sparsedist
