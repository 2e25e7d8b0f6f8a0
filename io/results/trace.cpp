#include "io/results/trace.hpp"

#include <algorithm>
#include <map>

#include "io/files/text_file.hpp"
#include "io/files/whole_file.hpp"
#include "io/results/json.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

struct RankTrace {
  std::string title;
  double origin = 0;
  std::vector<std::string> lanes;
  std::vector<TaskSpan> spans;

  auto members() { return std::tie(title, origin, lanes, spans); }
};

/// Slices on a track may not overlap, as a lane's exchanges do, so a lane may need several tracks.
class Tracks {
 public:
  /// Takes spans in the order of their beginnings.
  int place(const TaskSpan& span) {
    auto track = std::find_if(tracks_.begin(), tracks_.end(), [&](const TaskSpan& last) {
      return last.lane == span.lane && last.end <= span.begin;
    });
    if (track == tracks_.end()) track = tracks_.emplace(track);
    *track = span;
    return static_cast<int>(track - tracks_.begin());
  }

  const std::vector<TaskSpan>& last_spans() const { return tracks_; }

 private:
  std::vector<TaskSpan> tracks_;
};

class TraceWriter {
 public:
  TraceWriter(const std::filesystem::path& path, double origin) : file_(path), origin_(origin) {
    file_.write("{\"traceEvents\":[");
  }

  void add(int rank, RankTrace trace) {
    std::stable_sort(trace.spans.begin(), trace.spans.end(),
                     [](const TaskSpan& a, const TaskSpan& b) { return a.begin < b.begin; });
    std::map<std::int64_t, Flow> flows;
    for (const TaskSpan& span : trace.spans) ++flows[span.step].spans;
    for (auto& [step, flow] : flows) flow.id = ++flows_;

    Tracks tracks;
    for (const TaskSpan& span : trace.spans) {
      const std::string where =
          fmt::format(R"("pid":{},"tid":{},"ts":{:.3f})", rank, tracks.place(span) + 1,
                      (trace.origin - origin_ + span.begin) * 1e6);
      event(fmt::format(R"("ph":"X","name":"{}","cat":"{}",{},"dur":{:.3f},"args":{{"step":{}}})",
                        name_of(span.phase), span.is_wait ? "wait" : "work", where,
                        (span.end - span.begin) * 1e6, span.step));
      add_arrow(flows[span.step], where);
    }
    label("process_name", rank, 0, trace.title);
    int track = 0;
    for (const TaskSpan& span : tracks.last_spans()) {
      label("thread_name", rank, ++track, trace.lanes.at(span.lane));
    }
  }

  void finish() {
    file_.write("\n]}\n");
    file_.flush();
  }

 private:
  struct Flow {
    std::int64_t id = 0;
    int spans = 0;
    int drawn = 0;
  };

  void add_arrow(Flow& flow, const std::string& where) {
    if (flow.spans < 2) return;
    ++flow.drawn;
    const char part = flow.drawn == 1 ? 's' : flow.drawn == flow.spans ? 'f' : 't';
    event(fmt::format(R"("ph":"{}","name":"batch","cat":"batch","id":{},"bp":"e",{})", part,
                      flow.id, where));
  }

  void label(const char* kind, int rank, int track, const std::string& name) {
    event(fmt::format(R"("ph":"M","name":"{}","pid":{},"tid":{},"args":{})", kind, rank, track,
                      to_json({{"name", name}})));
  }

  void event(const std::string& members) {
    file_.write(fmt::format("{}\n{{{}}}", events_++ ? "," : "", members));
  }

  TextFile file_;
  double origin_;
  std::int64_t events_ = 0;
  std::int64_t flows_ = 0;
};

}  // namespace

void write_trace(World& world, const std::filesystem::path& path, const Timeline& timeline) {
  const double origin = all_reduce(
      world, timeline.origin, [](double& into, double other) { into = std::min(into, other); });
  RankTrace own{fmt::format("rank {} ({})", world.rank(), world.placement().host), timeline.origin,
                timeline.lanes, timeline.spans};
  if (!world.is_root()) return world.send(0, serialize(own));

  WholeFile whole(path);
  TraceWriter writer(whole.draft(), origin);
  writer.add(0, std::move(own));
  for (int rank = 1; rank < world.size(); ++rank) {
    writer.add(rank, deserialize<RankTrace>(world.receive(rank)));
  }
  writer.finish();
  whole.commit();
}

}  // namespace sparsedist
