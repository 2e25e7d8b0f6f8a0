#include "io/job/job.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "io/job/changes.hpp"
#include "io/job/key_help.hpp"
#include "tests/io/shared_folder.hpp"

namespace sparsedist {
namespace {

using Strings = std::vector<std::string>;
using testing::IsSubstring;

const std::string small_job = R"(data:
  train: clicks.csv
  label: {column: clicked}
  dense: {price: log, age: standard}
embedding: {dim: 8, rows: 100}
tables:
  user:
  item: {rows: 50, columns: [seen, shown], split: "|"}
model: {bottom: [8], top: [4, 1]}
train:
  batch: 32
)";

const std::string log_job = R"(data:
  train: views.csv
  events: {user: who, item: film, time: at}
embedding: {dim: 8, rows: 100}
tables: [film, genre]
model: {type: hstu}
train: {batch: 32}
)";

/// Between them, these use every key.
const std::vector<Strings> elaborations = {
    {"data.train=[a.csv, {path: 'b: 1.csv', skip_rows: 2, delimiter: tab, columns: [x, 'no']}]",
     "data.eval=day*.csv", "data.label={column: c, positive: [1, yes]}", "data.weight=w",
     "data.missing=['', null, '#', \"a\\nb\"]", "data.cache=cache", "data.delimiter=';'",
     "optimizer={dense: {lr: 1e-5}, decay: {start: 5, steps: 9}, clip_norm: 2}",
     "train.time_limit=3h50m", "checkpoint.every=30m", "train.seed=18446744073709551615",
     "pipeline.schedule=base", "train.init_from=old.h5", "events.sinks=[console, jsonl]"},
    {"data={format: synthetic, synthetic: {samples: 9}}", "tables.user.ids_per_sample=3",
     "embedding.prune={keep_rows: 64, every: 5}", "model={type: dcnv2, top: 1, cross: {rank: 2}}",
     "checkpoint.every=7", "train.steps=0"},
    {"data.join=[{path: users.csv, on: [user, day], columns: [user, day, age]}]",
     "data.events.time=day", "data.dense.taste={vector: 3, transform: log}"},
    {"tasks={a: {at_least: 4}, b: {type: regression, loss: huber}}",
     "tasks.c={type: multiclass, classes: [x, y]}", "metrics={group_by: user, segments: [age]}",
     "train.best_by=b.rmse", "model={type: ple, wide: true, bins: 8, experts: {own: 2}}",
     "train.refit=true", "model.calibration={a: {slope: 0.8}}",
     "optimizer={tables: {l2: 2}, wide: {lr: 0.5}, decay: {share: 0.5}}",
     "tables.user={rows: 9, penalty: 4, optimizer: {damping: 3}}"},
    {"data.label=null", "data.events={user: user, item: shown, time: day, of_item: price}",
     "data.history.past={of: shown, length: 9}", "data.holdout_by=last",
     "tasks.next={type: retrieval, negatives: [in_batch, 64], log_q: false, every_place: true}",
     "metrics={k: [1, 20], keep_seen: true}", "model={type: sasrec, tower: 8, heads: 2}"},
    {"embedding={dim: 4, rows: 99, collision_free: {evict: lru}, tail: {rows: 9, dim: 2}}",
     "embedding.precision=bf16", "embedding.store=disk", "storage.folder=local",
     "tables.user={rows: 9, collision_free: false, precision: fp32, store: auto, cache_rows: 5}"},
    {"data.events={user: user, item: shown}", "data.history=[past]", "model={type: din}"},
    {"model={type: custom, graph: {u: {op: lookup, table: user}, out: {op: sum, in: [u, u]}}}",
     "pipeline.schedule=[{phase: copy_batch_to_device, batch: 1, lane: copy},"
     "{phase: input_post_proc}, {phase: input_splits_dist}, {phase: input_data_dist},"
     "{phase: embedding_lookup}, {phase: embedding_output_dist}, {phase: dense_forward},"
     "{phase: dense_backward}, {phase: embedding_grad_dist}, {phase: embedding_backward},"
     "{phase: embedding_update}, {phase: dense_optimizer_step}]"}};

Job parsed(const Strings& settings = {}, const std::string& text = small_job) {
  return parse_job(text, "job.yaml", "/jobs", settings);
}

std::string refusal(const Strings& settings, const std::string& text = small_job) {
  return message_of([&] { parsed(settings, text); });
}

std::string edited(const std::string& from, const std::string& to) {
  return std::string(small_job).replace(small_job.find(from), from.size(), to);
}

TEST(Job, FillsInDefaultsAndKeepsTheOrderTyped) {
  const Job job = parsed();
  ASSERT_EQ(job.tables.size(), 2u);
  EXPECT_EQ(job.tables[0].name, "user");
  EXPECT_EQ(job.tables[0].rows, 100);
  EXPECT_EQ(job.tables[1].rows, 50);
  EXPECT_EQ(job.tables[1].dim, 8);
  ASSERT_EQ(job.data.features.size(), 3u);
  EXPECT_EQ(job.data.features[0].column, "user");
  EXPECT_EQ(job.data.features[2].column, "shown");
  EXPECT_EQ(job.data.features[2].split, "|");
  EXPECT_EQ(job.data.dense.at(1).name, "age");
  EXPECT_EQ(job.train.epochs, 1);
  EXPECT_TRUE(job.warnings.empty());
}

TEST(Job, PathsFollowTheFileOrTheCurrentFolder) {
  const Job job = parsed({"data.eval=held.csv"});
  EXPECT_EQ(job.data.train.at(0).path, "/jobs/clicks.csv");
  EXPECT_EQ(job.data.eval.at(0).path, std::filesystem::current_path() / "held.csv");
}

TEST(Job, CriteoPresetsKeepTheirOrderWhenAdjusted) {
  const Job job = parsed({"data={format: criteo, train: t}", "tables={C7: {rows: 7}, C2: {}}"});
  ASSERT_EQ(job.tables.size(), 26u);
  EXPECT_EQ(job.tables[6].name, "C7");
  EXPECT_EQ(job.tables[6].rows, 7);
  EXPECT_EQ(job.data.features[6].ids, IdKind::hex);
  EXPECT_EQ(job.data.dense.at(12).transform, DenseTransform::log);
  EXPECT_EQ(job.data.label.column, "label");
}

TEST(Job, ReadsValuesAsPeopleTypeThem) {
  const Job job = parsed({"tables.user.rows=1e6", "tables.item.rows=2_000", "data.shuffle=No",
                          "train.time_limit=1h 30m", "data.missing=[NULL, '']", "model.top=1"});
  EXPECT_EQ(job.tables[0].rows, 1'000'000);
  EXPECT_EQ(job.tables[1].rows, 2000);
  EXPECT_FALSE(job.data.shuffle);
  EXPECT_EQ(job.train.time_limit->seconds, 5400);
  EXPECT_EQ(job.data.missing.at(all_others), (Strings{"NULL", ""}));
  EXPECT_EQ(job.model.top, std::vector{1});
}

TEST(Job, TakesAByteOrderMarkCrlfAndMergeKeys) {
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : small_job) windows += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(to_yaml(parsed({}, windows).as_run), to_yaml(parsed().as_run));
  std::erase(windows, '\n');
  EXPECT_EQ(to_yaml(parsed({}, windows).as_run), to_yaml(parsed().as_run));

  const Job job =
      parsed({"tables={a.b: &t {rows: 3, dim: 2}, c: {<<: *t, dim: 5}}", "tables.a.b.rows=4"});
  EXPECT_EQ(job.tables.at(0).rows, 4);
  EXPECT_EQ(job.tables.at(1).rows, 3);
  EXPECT_EQ(job.tables.at(1).dim, 5);
}

TEST(Job, NamesThePlaceAndTheNearestKey) {
  EXPECT_EQ(refusal({}, edited("batch", "bacth")),
            "job.yaml:11: unknown key 'train.bacth'; the nearest valid key is 'train.batch'");
  EXPECT_EQ(refusal({}, edited("model", "modle")),
            "job.yaml:9: unknown key 'modle'; the nearest valid key is 'model'");
  EXPECT_EQ(refusal({}, edited("32", "many")).find("job.yaml:11: train.batch must be a whole"), 0u);
  EXPECT_EQ(refusal({}, small_job + "  batch: 2\n"),
            "job.yaml:12: the key 'batch' is given twice, first at job.yaml:11");
  EXPECT_PRED_FORMAT2(IsSubstring, "job.yaml:11", refusal({}, edited("  batch", "\tbatch")));
}

TEST(Job, RefusesWrongValues) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"train.batch=0", "at least 1"},
      {"train.batch=2.5", "whole number"},
      {"train.batch=[1]", "whole number"},
      {"train.batch=null", "train.batch is missing"},
      {"train.batch", "KEY=VALUE"},
      {"train.batch.size=3", "has no keys"},
      {"train.steps=1e30", "at most"},
      {"train.seed=-1", "at least 0"},
      {"train=3", "a map of keys"},
      {"train.time_limit=90", "units"},
      {"train.best_by=gauc", "needs metrics.group_by"},
      {"data.holdout=1", "below 1"},
      {"data.shuffle=2", "true or false"},
      {"optimizer.dense.lr=nan", "a number"},
      {"optimizer.dense.lr=0,01", "a number"},
      {"optimizer.dense.type=rowwise_adagrad", "is for tables"},
      {"tables.user.sharding=rowwise", "nearest: row_wise"},
      {"tables.user.columns=[a, a]", "twice"},
      {"tables.user.prune={keep_rows: 1, every: 2}", "at least 2"},
      {"tables.user.prune={keep_rows: 101, every: 2}", "more than the table's 100 rows"},
      {"tables.user.prune={keep_rows: 10}", "every is missing"},
      {"tables.user={prune: {keep_rows: 9, every: 1}, sharding: data_parallel}", "data_parallel"},
      {"embedding.dim=null", "tables.user.dim is missing"},
      {"pipeline.schedule=fussed", "nearest: fused"},
      {"data.label={column: c, at_least: 1, positive: a}", "excludes"},
      {"model.top=[1", "not valid YAML"}};
  for (const auto& [setting, cause] : cases) {
    EXPECT_PRED_FORMAT2(IsSubstring, cause, refusal({setting})) << setting;
  }
  EXPECT_PRED_FORMAT2(IsSubstring, "only one", refusal({"data.eval=e", "data.holdout=0.1"}));
  EXPECT_PRED_FORMAT2(IsSubstring, "second YAML", refusal({}, small_job + "---\n" + small_job));
  EXPECT_PRED_FORMAT2(IsSubstring, "job.yaml:1: the job is empty", refusal({}, ""));
  EXPECT_PRED_FORMAT2(IsSubstring, "job.yaml:1", refusal({}, ","));
}

TEST(Job, ADefaultBudgetPassesOverSmallerTables) {
  const Job job = parsed(elaborations[1]);
  EXPECT_EQ(job.tables[0].physical_rows(), 64);
  EXPECT_FALSE(job.tables[1].prune);
}

TEST(Job, WarnsOfAKeyThatDoesNotApply) {
  EXPECT_EQ(parsed({"model.cross.rank=2"}).warnings,
            Strings{"--set model.cross.rank: model.cross has no effect with model.type: dlrm"});
}

TEST(Job, RefusesWhatPassesItsLimits) {
  std::string laughs = "a0: &a0 [x, x, x, x]\n";
  for (int i = 1; i < 20; ++i) {
    laughs += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_PRED_FORMAT2(IsSubstring, "aliases expanded", refusal({}, laughs));
  EXPECT_PRED_FORMAT2(IsSubstring, "refers to itself", refusal({}, "a: &a [*a]"));
  EXPECT_PRED_FORMAT2(IsSubstring, "nested more than", refusal({}, std::string(5000, '[')));
  EXPECT_PRED_FORMAT2(IsSubstring, "at most 4 MiB", refusal({}, std::string(5 << 20, '#')));
}

TEST(Job, AsRunReadsBackAsTheSameJob) {
  for (const Strings& settings : elaborations) {
    const std::string text = to_yaml(parsed(settings).as_run);
    EXPECT_EQ(to_yaml(parse_job(text, "again", "/elsewhere").as_run), text);
    EXPECT_EQ(to_yaml(parse_stored_job(text, "model.h5").as_run), text);
  }
  const Job again = parse_stored_job(to_yaml(parsed(elaborations[0]).as_run), "model.h5");
  EXPECT_EQ(again.data.missing.at(all_others), (Strings{"", "null", "#", "a\nb"}));
  EXPECT_EQ(again.data.train.at(1).delimiter, "tab");
  EXPECT_EQ(again.optimizers.dense.lr, 1e-5);
  EXPECT_EQ(again.train.seed, ~std::uint64_t{0});
  EXPECT_EQ(again.checkpoint.every->seconds, 1800);
}

TEST(Job, StoredTablesStillFollowEmbedding) {
  const std::string text = to_yaml(parsed({"tables.item.sharding=table_wise"}).as_run);
  const Job job = parse_stored_job(text, "model.h5", Strings{"embedding.sharding=row_wise"});
  EXPECT_EQ(job.tables[0].sharding, Sharding::row_wise);
  EXPECT_EQ(job.tables[1].sharding, Sharding::table_wise);
}

TEST(Job, SyntheticColumnsAreFilledInEvenWhereAStoredJobListsNone) {
  const Strings synthetic = {"data={format: synthetic, synthetic: {samples: 9, dense: 2}}"};
  const Job job = parsed(synthetic);
  EXPECT_EQ(job.data.dense.at(1).name, "I2");
  EXPECT_NO_THROW(check_resumable(job, parsed({synthetic[0], "data.dense={}"}), "model.h5"));
}

TEST(Job, ResumingRefusesAnotherModelByName) {
  const auto resumed = [](const Strings& settings) {
    return message_of([&] { check_resumable(parsed(settings), parsed(), "model.h5"); });
  };
  EXPECT_EQ(resumed({"embedding.sharding=row_wise", "pipeline.schedule=base", "train.epochs=3",
                     "optimizer.tables.lr=1", "data.train=moved.csv"}),
            "nothing was thrown");
  for (const std::string setting : {"train.batch=64", "train.seed=1", "tables.user.rows=7",
                                    "optimizer.tables.type=adam", "data.weight=w", "model.top=1"}) {
    EXPECT_PRED_FORMAT2(IsSubstring, ": " + setting.substr(0, setting.find('=')) + " is ",
                        resumed({setting}));
  }
  EXPECT_PRED_FORMAT2(IsSubstring, "data.dense is [age, price]",
                      resumed({"data.dense={age: standard, price: log}"}));
}

TEST(Job, ASequenceModelImpliesItsTaskAndHistory) {
  const Job job = parsed({}, log_job);
  EXPECT_EQ(job.warnings, Strings{});
  const Schema schema = declared_schema(job.data);
  ASSERT_TRUE(schema.retrieval());
  EXPECT_EQ(schema.tasks[0].name, "film");
  EXPECT_TRUE(schema.retrieval()->every_place);
  ASSERT_EQ(schema.features.size(), 3u);
  const Feature& history = schema.features[1];
  EXPECT_EQ(history.table, "film");
  EXPECT_EQ(history.history.of, "film");
  EXPECT_EQ(history.history.length, 200);
  EXPECT_GE(history.history.times, 0);
  const std::string text = to_yaml(job.as_run);
  EXPECT_EQ(to_yaml(parse_stored_job(text, "model.h5").as_run), text);

  const Job shorter = parsed({"data.history.genres={of: genre, length: 7}"}, log_job);
  ASSERT_EQ(shorter.data.histories.size(), 2u);
  EXPECT_EQ(shorter.data.histories[1].length, 7);
  const Job towers = parsed({"model.type=two_tower"}, log_job);
  EXPECT_TRUE(towers.data.histories.empty());
  EXPECT_FALSE(towers.data.retrieval()->every_place);
}

TEST(Job, RefusesWhatALogCannotMean) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"data.events.user=null", "needs a column in data.events.user"},
      {"data.events.item=null", "must name the user's and the item's columns"},
      {"data.events.item=Who", "is the user's column too"},
      {"data.events.of_item=colour", "has 'colour' in events.of_item"},
      {"data.history.h.length=0", "at least 1"},
      {"data.history.genre.of=genre", "the history's own name"},
      {"data.history.who.of=film", "named like a column of data.events"},
      {"data.history.h.of=colour", "none that reads the history 'h', or its column 'colour'"},
      {"data.history={a: {of: film}, b: {of: a}}", "a history of the history 'a'"},
      {"data.history={a: {length: 3}, b: {of: genre, length: 4}}", "the lengths 3 and 4"},
      {"data.weight=w", "many events in one sample"},
      {"tasks={film: {type: retrieval}, liked: {}}", "must be the only one"},
      {"tasks.next={type: retrieval, column: genre}", "data.events.item is 'film'"},
      {"tasks.film={type: retrieval, negatives: [all, 5]}", "in_batch, a number of draws"},
      {"tasks.film={type: retrieval, temperature: 0}", "temperature must be"},
      {"metrics.k=[5, 5]", "each once"},
      {"train.best_by=hit@20", "ndcg@10, hit@10, recall@10"}};
  for (const auto& [setting, cause] : cases) {
    EXPECT_PRED_FORMAT2(IsSubstring, cause, refusal({setting}, log_job)) << setting;
  }
  EXPECT_PRED_FORMAT2(IsSubstring, "is last, which needs", refusal({"data.holdout_by=last"}));
  EXPECT_PRED_FORMAT2(IsSubstring, "only one",
                      refusal({"data.holdout_by=last", "data.eval=e"}, log_job));
  EXPECT_PRED_FORMAT2(IsSubstring, "beside a retrieval task",
                      refusal({"data.label.column=c", "tasks.film.type=retrieval"}, log_job));
}

TEST(Job, OnlyANewRunMayChangeHowRetrievalTrains) {
  const auto outcome = [](auto check, const std::string& setting) {
    return message_of([&] {
      check(parsed({"tasks.film.type=retrieval", setting}, log_job), parsed({}, log_job), "m.h5");
    });
  };
  for (const std::string setting :
       {"tasks.film.temperature=2", "tasks.film.negatives=all", "tasks.film.log_q=false"}) {
    const std::string named = ": " + setting.substr(0, setting.find('=')) + " is ";
    EXPECT_EQ(outcome(check_init_from, setting), "nothing was thrown");
    EXPECT_PRED_FORMAT2(IsSubstring, named, outcome(check_resumable, setting));
    EXPECT_PRED_FORMAT2(IsSubstring, named, outcome(check_same_model, setting));
  }
  EXPECT_EQ(outcome(check_same_model, "data.events.time=when"), "nothing was thrown");
  EXPECT_PRED_FORMAT2(IsSubstring, "data.events.time is unset",
                      outcome(check_init_from, "data.events.time=null"));
  EXPECT_PRED_FORMAT2(IsSubstring, "length is 9, but 200",
                      outcome(check_init_from, "data.history.film_history.length=9"));
}

std::set<std::string> documented_keys() {
  std::set<std::string> keys;
  for (const KeyHelp& help : key_help()) {
    for (const std::string& key : help.names()) keys.insert(key);
  }
  return keys;
}

TEST(Job, TheHelpListsExactlyTheValidKeys) {
  std::set<std::string> known;
  for (const Strings& settings : elaborations) known.merge(parsed(settings).known_keys);
  const std::set<std::string> documented = documented_keys();
  for (const std::string& key : documented) EXPECT_TRUE(known.contains(key)) << key;
  for (std::string key : known) {
    if (key.starts_with("embedding")) key.replace(0, 9, "tables.NAME");
    const auto next = documented.lower_bound(key + '.');
    const bool is_section = next != documented.end() && next->starts_with(key + '.');
    EXPECT_TRUE(documented.contains(key) || is_section) << key;
  }
}

TEST(Job, ADefaultThatTheHelpSpellsOutIsTheKeysOwn) {
  const Job job = parsed({"model={type: pnn}", "data.dense=null"});
  int checked = 0;
  for (const KeyHelp& help : key_help()) {
    std::string by_default = help.by_default;
    std::erase(by_default, '`');
    if (by_default.empty() || by_default == "required" ||
        by_default.find_first_of(" /") != std::string::npos)
      continue;
    for (std::string key : help.names()) {
      if (key == "model.type" || key.ends_with(".columns")) continue;
      if (key.starts_with("tables.NAME")) key.replace(7, 4, "user");
      const Yaml* value = &job.as_run;
      std::istringstream parts(key);
      for (std::string part; value && std::getline(parts, part, '.');) value = value->find(part);
      if (!value || !value->is_scalar() || value->text.empty()) continue;
      EXPECT_EQ(value->text, by_default) << key;
      ++checked;
    }
  }
  EXPECT_GT(checked, 25);
}

TEST(Job, EveryShippedJobLoadsWithoutWarning) {
  int jobs = 0;
  for (const auto& entry : std::filesystem::directory_iterator(PROJECT_FOLDER "/jobs")) {
    if (entry.path().extension() != ".yaml") continue;
    EXPECT_EQ(load_job(entry.path()).warnings, Strings{});
    ++jobs;
  }
  EXPECT_GT(jobs, 0);
}

}  // namespace
}  // namespace sparsedist
