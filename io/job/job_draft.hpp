#pragma once

#include <list>
#include <string>
#include <string_view>

namespace sparsedist {

/// A job's text in the making, with the comments that a YAML library would lose.
class JobDraft {
 public:
  /// `value` is YAML on one line; if it is empty, the keys added to the result follow below.
  JobDraft& add(const std::string& key, const std::string& value = "",
                const std::string& comment = "");
  /// A line of its own.
  void remark(const std::string& comment) { add("", "", comment); }

  /// Applies "train.batch=512". The comment on the old value goes with it.
  void apply(std::string_view setting);

  std::string text(int depth = 0) const;

 private:
  bool is_remark() const { return key_.empty(); }

  std::string key_, value_, comment_;
  std::list<JobDraft> entries_;
};

}  // namespace sparsedist
