#include "io/data/load/sample_reader.hpp"
#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

using Names = std::vector<std::string>;

class Targets : public DataTest {
 protected:
  Targets() { spec.has_label = false; }

  TargetSpec& add_task(const std::string& name, TaskType type, const std::string& column) {
    return spec.targets.emplace_back(TargetSpec{{name, type}, {column}});
  }

  void add_every_kind() {
    add_task("liked", TaskType::binary, "stars").rule.at_least = 4;
    add_task("stars", TaskType::regression, "stars");
    add_task("share", TaskType::rate, "share");
    add_task("kind", TaskType::multiclass, "kind");
    add_task("bought", TaskType::binary, "bought");
    train_on("x,id,stars,share,kind,bought\n1,1,4.5,0.25,k10,-1\n2,2,,1,k9,\n3,3,2,NA,,true\n");
  }

  const std::vector<Sample> every_kind{{0, 0, 1, {1, 1, 4.5, 0.25, 1, 0}, {{1}}},
                                       {1, 0, 1, {2, absent, absent, 1, 0, absent}, {{2}}},
                                       {2, 0, 1, {3, 0, 2, absent, absent, 1}, {{3}}}};
};

TEST_F(Targets, FollowTheDenseColumns) {
  add_every_kind();
  EXPECT_EQ(samples(), every_kind);
  const Data data = open();
  EXPECT_EQ(data.schema.tasks[3].classes, (Names{"k9", "k10"}));
  EXPECT_EQ(data.schema.tasks[1].mean, 3.25);
  EXPECT_EQ(data.warnings, Names{});

  SampleReader reader(data.train->files());
  reader.choose(std::vector<std::int64_t>{1, 0});
  Array<double> places;
  reader.read_dense(data.schema.tasks[3].column, places);
  EXPECT_EQ(std::vector(places.begin(), places.end()), (std::vector{0.0, 1.0}));
}

TEST_F(Targets, SurviveConversion) {
  add_every_kind();
  const Data text = open();
  train_on_converted();
  EXPECT_EQ(samples(), every_kind);
  EXPECT_EQ(open().fingerprint, text.fingerprint);
  EXPECT_EQ(open().schema.tasks[3].classes, text.schema.tasks[3].classes);
  spec.targets[0].rule.at_least = 3;
  EXPECT_TRUE(mentions(refusal(), {"/dense/stars", "at_least 4", "tasks.liked"}));
}

TEST_F(Targets, ComeFromEitherGroupOfAUsersDataSet) {
  add_task("kind", TaskType::multiclass, "kind");
  add_task("share", TaskType::rate, "share");
  spec.format = DataFormat::hdf5;
  const auto fill = [&](double last_share) {
    spec.train = {{write_data_set(fmt::format("{}.h5", last_share), [&](const h5::File& file) {
      file.write("/dense/x", std::vector{1.0, 2.0});
      file.write("/dense/share", std::vector{double{NAN}, last_share});
      file.write("/ids/id", std::vector{1, 2});
      file.write("/ids/kind", std::vector{-1, -20});
    })}};
  };
  fill(0.5);
  EXPECT_EQ(samples(),
            (std::vector<Sample>{{0, 0, 1, {1, 1, absent}, {{1}}}, {1, 0, 1, {2, 0, 0.5}, {{2}}}}));
  fill(1.5);
  EXPECT_TRUE(mentions(refusal(), {"/dense/share, position 1", "outside [0, 1]"}));
}

TEST_F(Targets, AreMissingInPredictions) {
  add_task("kind", TaskType::multiclass, "kind").task.classes = {"a", "b"};
  spec.eval = {{write("new.csv", "x,id\n1,2\n")}};
  EXPECT_EQ(joined(global_batches(evaluation_batches(open({.use = DataUse::prediction}), {4}))),
            (std::vector<Sample>{{0, 0, 1, {1, absent}, {{2}}}}));
}

TEST_F(Targets, ThatAreWrongHaveTheirPlace) {
  TaskSpec& task = add_task("goal", TaskType::rate, "t").task;
  const auto refusal_for = [&](const std::string& cell) {
    return refusal_of("x,id,t\n1,1,0\n2,2," + cell + "\n");
  };
  EXPECT_TRUE(mentions(refusal_for("1.5"), {"in.csv:3: column 't'", "outside [0, 1]"}));
  task.type = TaskType::binary;
  EXPECT_TRUE(mentions(refusal_for("2"), {"in.csv:3: column 't'", "tasks.goal"}));
  EXPECT_TRUE(mentions(refusal_for("-1"), {"column 't'", "both 0 and -1"}));
  task.type = TaskType::regression;
  EXPECT_TRUE(mentions(refusal_for("inf"), {"in.csv:3: column 't'", "finite"}));
  task.loss = RegressionLoss::poisson;
  EXPECT_TRUE(mentions(refusal_for("-2"), {"in.csv:3: column 't'", "negative"}));
  EXPECT_TRUE(mentions(refusal_of("x,id,t\n1,1,\n"), {"column 't'", "every value is missing"}));
  spec.targets[0].rule.column = "ID";
  EXPECT_TRUE(mentions(refusal(), {"task 'goal'", "tables", "see the answer"}));
}

TEST_F(Targets, ClassesComeFromAllTrainingFilesAndNoOthers) {
  add_task("kind", TaskType::multiclass, "t");
  std::string text = "x,id,t\n";
  for (int i = 0; i < 150'000; ++i) text += fmt::format("1,1,{}\n", i < 149'999 ? "10.0" : "-2");
  spec.train = {{write("a.csv", text)}, {write("b.csv", "x,id,t\n1,1,9.5\n1,1,10\n")}};
  const Data found = open();
  EXPECT_EQ(found.schema.tasks[0].classes, (Names{"-2", "9.5", "10"}));

  spec.targets[0].task = found.schema.tasks[0];
  EXPECT_TRUE(mentions(open().notes.back(), {"reusing 2"}));
  spec.eval = {{write("eval.csv", "x,id,t\n1,1,10\n1,1,7\n")}};
  EXPECT_TRUE(mentions(refusal(), {"eval.csv:3: column 't'", "class '7'"}));
  spec.max_bad_rows = 1;
  EXPECT_EQ(open().eval_samples, 1);
}

TEST_F(Targets, ASkippedRowAddsNoClass) {
  add_task("kind", TaskType::multiclass, "t");
  add_task("share", TaskType::rate, "r");
  spec.max_bad_rows = 1;
  train_on("x,id,t,r\n1,1,a,0\n1,1,b,7\n1,1,A,1\n");
  EXPECT_EQ(open().schema.tasks[0].classes, (Names{"A", "a"}));
}

TEST_F(Targets, ClassesHaveALimit) {
  add_task("kind", TaskType::multiclass, "y2");
  std::string text = "x,id,y2\n";
  for (int i = 0; i < most_classes; ++i) text += fmt::format("1,1,c{}\n", i);
  EXPECT_EQ(samples_of(text).back().dense[1], most_classes - 1);
  EXPECT_TRUE(mentions(refusal_of(text + "1,1,one more\n"), {"column 'y2'", "limit of 1000"}));
}

TEST_F(Targets, AreDrawnForSyntheticDataWithoutChangingTheRest) {
  spec = {.format = DataFormat::synthetic,
          .dense = {{"I1"}},
          .features = spec.features,
          .synthetic = {4000, 1}};
  const std::vector<Sample> plain = samples();
  add_task("second", TaskType::binary, "second");
  add_task("kind", TaskType::multiclass, "kind");
  double agreeing = 0;
  for (Sample sample : samples()) {
    agreeing += sample.dense[1] == sample.label;
    EXPECT_TRUE(sample.dense[2] == 0 || sample.dense[2] == 1 || sample.dense[2] == 2);
    sample.dense.resize(1);
    EXPECT_EQ(sample, plain[sample.row]);
  }
  EXPECT_TRUE(agreeing > 2100 && agreeing < 3800) << agreeing;
}

using MetricColumns = DataTest;

TEST_F(MetricColumns, KeepTheirTextAndChangeNoBatch) {
  train_on("y,x,id,city\n1,1,1,Oslo\n0,2,2,\n0,3,12.0, Köln \n1,4,12,NA\n0,5,,null\n");
  spec.holdout = 0.6;
  spec.holdout_by = HoldoutBy::tail;
  const std::string fingerprint = open().fingerprint;
  const std::vector<Sample> plain = samples();
  spec.group_by = "id";
  spec.segments = {"city", "id"};
  for (int pass = 0; pass < 2; ++pass) {
    if (pass == 1) train_on_converted();
    EXPECT_EQ(open().fingerprint, fingerprint);
    EXPECT_EQ(samples(), plain);
    EXPECT_EQ(cells_of(open(), "id"), (Names{"12", "12", ""}));
    EXPECT_EQ(cells_of(open(), "city"), (Names{"Köln", "NA", ""}));
  }
  spec.segments = {"x"};
  EXPECT_EQ(cells_of(open(), "x"), (Names{"3", "4", "5"}));
}

TEST_F(MetricColumns, AreNeededOnlyInEvaluationFiles) {
  train_on(counting(3));
  spec.segments = {"city"};
  spec.eval = {{write("eval.csv", "y,x,id,city\n1,1,1,Oslo\n")}};
  EXPECT_EQ(cells_of(open(), "city"), Names{"Oslo"});
  spec.eval = {{write("new.csv", counting(2))}};
  EXPECT_TRUE(mentions(refusal(), {"new.csv:1", "no column 'city'"}));
  EXPECT_EQ(open({.use = DataUse::prediction}).eval_samples, 2);
}

}  // namespace

}  // namespace sparsedist
