#include "vinea/model/model.h"

#include <gmock/gmock.h>

#include <random>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"

namespace vinea {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Model MakeTinyModel() {
  return {.architecture = "mobilenetv4-small",
          .backbone = {"someone/something", "abc"},
          .classes = {"uva", "<b>é</b>"},
          .input_px = 320,
          .score_threshold = 0.25F,
          .trained_on = {"first", "second"},
          .licence = "CC0",
          .ranges = {{"layer", {-1.5F, 2}}},
          .weights = {{"kernel", {{2, 2}, {1, -0.5F, 0.25F, 8}}}, {"variance", {{1}, {1e-12F}}}}};
}

void ExpectLoadError(const std::string& bytes, const std::string& expected_message) {
  const ScopedTestDirectory directory;
  WriteFileAtomically(directory / "model", bytes);
  EXPECT_THAT([&] { static_cast<void>(LoadModel(directory / "model")); },
              ThrowsMessage<InputError>(HasSubstr(expected_message)));
}

std::string SerializeModel(Model model) {
  const ScopedTestDirectory directory;
  SaveModel(model, directory / "model");
  return ReadFile(directory / "model");
}

TEST(Model, RoundTripsWithEnsembleMember) {
  Model saved = MakeTinyModel();
  saved.ensemble_members = {MakeTinyModel()};
  saved.ensemble_members[0].weights["kernel"].values[0] = 3;
  const ScopedTestDirectory directory;
  SaveModel(saved, directory / "model");
  const Model loaded = LoadModel(directory / "model");
  EXPECT_EQ(loaded.weights, saved.weights);
  EXPECT_EQ(loaded.classes, saved.classes);
  EXPECT_EQ(loaded.ranges, saved.ranges);
  EXPECT_EQ(loaded.trained_on, saved.trained_on);
  EXPECT_EQ(loaded.ensemble_members.at(0).weights, saved.ensemble_members[0].weights);
  EXPECT_EQ(loaded.hash, ComputeSha256(ReadFile(directory / "model")));
  EXPECT_EQ(SerializeModel(loaded), SerializeModel(saved));
}

TEST(Model, ReportsCauseOfInvalidFile) {
  const std::string valid = SerializeModel(MakeTinyModel());
  ExpectLoadError("", "empty");
  ExpectLoadError("<html>Not found</html>", "no safetensors header");
  ExpectLoadError(valid.substr(0, valid.size() - 1), "truncated");
  ExpectLoadError(SerializeSafetensors({MakeTinyModel().weights}, Storage::kExact),
                  "not a vinea model");

  std::string flipped = valid;
  flipped[flipped.size() - 4] ^= 1;
  ExpectLoadError(flipped, "checksum");

  std::string newer = valid;
  const std::string version = R"(format_version\":2)";
  newer[newer.find(version) + version.size() - 1] = '9';
  ExpectLoadError(newer, "newer vinea");
}

TEST(Model, RejectsAnyChangedByte) {
  const std::string valid = SerializeModel(MakeTinyModel());
  std::mt19937 random(1);
  for (size_t index = 0; index < valid.size(); ++index) {
    std::string bytes = valid;
    bytes[index] = static_cast<char>(bytes[index] + 1 + random() % 255);
    ExpectLoadError(bytes, "model: ");
  }
}

TEST(AddTrainingSource, RecordsEachTermOnce) {
  Model teacher;
  AddTrainingSource(teacher, {"a", "CC BY-NC 4.0; CC BY 4.0"});
  Model student = MakeTinyModel();
  AddTrainingSource(student, {"b", "CC BY 4.0"});
  AddTrainingSource(student, {"c", ""});
  AddTrainingSource(student, "path/teacher", teacher);
  EXPECT_EQ(student.licence, "CC0; CC BY 4.0; CC BY-NC 4.0");
  EXPECT_EQ(student.sources, (std::vector<TrainingSource>{{"b", "CC BY 4.0"},
                                                          {"c", ""},
                                                          {"a", teacher.licence},
                                                          {"model teacher", teacher.licence}}));
}

TEST(Model, BundledModelsStateTheirLicense) {
  for (const char* name : {kDefaultModel, kTeacherModel}) {
    EXPECT_THAT(LoadModel(name).licence, HasSubstr("CC BY-NC"));
  }
}

}  // namespace
}  // namespace vinea
