#include "io/data/read/id_list.hpp"

#include "io/data/read/cells.hpp"
#include "io/data/read/row_reader.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

IdList read_id_list(const std::string& path, const DataSpec& spec, const FeatureSpec& feature) {
  const CellParser parser(spec);
  RowReader reader(path);
  reader.set_delimiter('\t');
  IdList ids;
  reader.visit_rows(1, [&](auto cells) {
    if (cells.size() > 1) throw InputError("a tab divides the line; give one id a line");
    const std::string& text = ids.texts.emplace_back(trim(cells[0]));
    auto& folded = ids.folded.emplace_back();
    if (!parser.is_missing(text)) folded = parse_id(text, feature.ids, feature.rows) % feature.rows;
    return true;
  });
  return ids;
}

}  // namespace sparsedist
