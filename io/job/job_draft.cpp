#include "io/job/job_draft.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/job/scalars.hpp"

namespace sparsedist {

JobDraft& JobDraft::add(const std::string& key, const std::string& value,
                        const std::string& comment) {
  JobDraft& entry = entries_.emplace_back();
  entry.key_ = key;
  entry.value_ = value;
  entry.comment_ = comment;
  return entry;
}

void JobDraft::apply(std::string_view setting) {
  Yaml job = parse_yaml(text(), "init");
  const Yaml before = job;
  apply_setting(job, setting);

  const auto follow = [](auto& self, JobDraft& draft, const Yaml& then, const Yaml& now) -> void {
    std::erase_if(draft.entries_, [&](const JobDraft& entry) {
      const Yaml* value = now.find(entry.key_);
      return !entry.is_remark() && (!value || value->kind == Yaml::Kind::null);
    });
    for (const Yaml& item : now.items) {
      if (item.kind == Yaml::Kind::null) continue;
      const Yaml* old = then.find(item.key);
      if (old && to_yaml(*old, true) == to_yaml(item, true)) continue;
      const auto found = std::ranges::find(draft.entries_, item.key, &JobDraft::key_);
      JobDraft& entry = found == draft.entries_.end() ? draft.add(item.key) : *found;
      if (old && !entry.entries_.empty() && item.kind == Yaml::Kind::map) {
        self(self, entry, *old, item);
      } else {
        entry.entries_.clear();
        entry.value_ = to_yaml(item, true);
        entry.comment_ = "as --set says";
      }
    }
  };
  follow(follow, *this, before, job);
}

std::string JobDraft::text(int depth) const {
  std::string lines;
  for (const JobDraft& entry : entries_) {
    lines.append(2 * static_cast<std::size_t>(depth), ' ');
    if (!entry.is_remark()) lines += to_yaml(encode(entry.key_), true) + ':';
    if (!entry.value_.empty()) lines += ' ' + entry.value_;
    if (!entry.comment_.empty())
      lines += fmt::format("{}# {}", entry.is_remark() ? "" : "  ", entry.comment_);
    lines += '\n' + entry.text(depth + 1);
  }
  return lines;
}

}  // namespace sparsedist
