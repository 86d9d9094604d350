#include "vinea/cli/parser.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"

namespace vinea::cli {
namespace {

using testing::HasSubstr;

enum class Geometry : uint8_t { kFlow, kSfm };

nlohmann::json ParseTestArguments(std::vector<std::string> arguments) {
  std::vector<std::filesystem::path> inputs;
  std::vector<std::filesystem::path> sources;
  std::filesystem::path model = "fast";
  std::optional<float> score;
  int skip = 2;
  bool masks = false;
  Geometry geometry = Geometry::kFlow;
  Parser parser;
  parser.AddArgument("INPUT", inputs, "");
  parser.AddOption("--source", sources, "");
  parser.AddOption("--model", model, "");
  parser.AddOption("--min-score", score, "").SetRange(0, 0.3);
  parser.AddOption("--skip", skip, "").SetMin(1);
  parser.AddOption("--masks", masks, "");
  parser.AddChoice("--geometry", geometry, {{"flow", Geometry::kFlow}, {"sfm", Geometry::kSfm}},
                   "");
  try {
    parser.ParseArguments({.command = "label boxes", .all_commands = {"count"}},
                          std::move(arguments));
  } catch (const InputError& error) {
    return error.what();
  }
  EXPECT_EQ(geometry == Geometry::kSfm, parser.GetValues()["geometry"] == "sfm");
  return parser.GetValues();
}

nlohmann::json ParseConfig(std::string_view text, std::vector<std::string> arguments = {}) {
  const ScopedTestDirectory directory;
  WriteFileAtomically(directory / "vinea.toml", text);
  arguments.insert(arguments.end(), {"a.mp4", "--config", directory / "vinea.toml"});
  return ParseTestArguments(arguments);
}

TEST(ParserTest, DistinguishesExplicitDefaultFromOmittedOption) {
  const ScopedTestDirectory directory;
  WriteFileAtomically(directory / "vinea.toml", "steps = 2");
  std::array<int, 3> values = {2, 2, 2};
  Parser parser;
  parser.AddOption("--pictures", values[0], "");
  parser.AddOption("--steps", values[1], "");
  parser.AddOption("--skip", values[2], "");
  parser.ParseArguments({.command = "adapt"},
                        {"--pictures", "2", "--config", directory / "vinea.toml"});
  EXPECT_TRUE(parser.IsSpecified("--pictures"));
  EXPECT_TRUE(parser.IsSpecified("--steps"));
  EXPECT_FALSE(parser.IsSpecified("--skip"));
}

TEST(ParserTest, AppliesDefaultsAndSpecifiedValues) {
  EXPECT_EQ(ParseTestArguments({"a"}),
            R"({"input": ["a"], "source": [], "model": "fast", "min-score": null,
                              "skip": 2, "masks": false, "geometry": "flow"})"_json);
  EXPECT_EQ(ParseTestArguments({"--source", "s", "a", "--source=t", "--min-score", "0.3", "--skip",
                                "010", "--masks", "--geometry", "SfM", "--", "-b"}),
            R"({"input": ["a", "-b"], "source": ["s", "t"], "model": "fast", "min-score": 0.3,
                "skip": 10, "masks": true, "geometry": "sfm"})"_json);
}

TEST(ParserTest, DoesNotSplitBracketedArgument) {
  const auto values = ParseTestArguments({"[east,west]", "--source", "[2026]", "--model", "[a,b]"});
  EXPECT_EQ(values["input"], nlohmann::json::array({"[east,west]"}));
  EXPECT_EQ(values["source"], nlohmann::json::array({"[2026]"}));
  EXPECT_EQ(values["model"], "[a,b]");
}

TEST(ParserTest, ErrorNamesOptionValueAndConstraint) {
  const auto get_parse_error = [](const char* option, const char* value) {
    return ParseTestArguments({"a", option, value}).dump();
  };
  EXPECT_THAT(get_parse_error("--skip", "0"),
              HasSubstr("--skip is `0`, but must be an integer of at least 1"));
  EXPECT_THAT(get_parse_error("--skip", "2.5"), HasSubstr("an integer"));
  EXPECT_THAT(get_parse_error("--min-score", "nan"), HasSubstr("a number from 0 to 0.3"));
  EXPECT_THAT(get_parse_error("--min-score", "0,2"), HasSubstr("without a comma"));
  EXPECT_THAT(get_parse_error("--geometry", "x"), HasSubstr("one of flow, sfm"));
  EXPECT_THAT(get_parse_error("--model", ""), HasSubstr("--model is empty"));
  EXPECT_THAT(get_parse_error("--skipp", "1"), HasSubstr("--skipp"));
  EXPECT_THAT(get_parse_error("--config", "absent.toml"), HasSubstr("absent.toml"));
  EXPECT_THAT(ParseTestArguments({}).dump(), HasSubstr("INPUT is required"));
}

TEST(ParserTest, ConfigFileVariantsMatchCommandLine) {
  const auto expected = ParseTestArguments(
      {"a.mp4", "--skip", "5", "--min-score", "0.2", "--masks", "--model", "my model"});
  for (const char* text : {
           "skip = 5\nmin-score = 0.2\nmasks = true\nmodel = \"my model\"\n",
           "\xEF\xBB\xBFskip=5\r\n\r\n# Why\r\n\tMin_Score = 0.2 # So\r\nmasks = True\r\nmodel = "
           "\"my model\"",
           "skip = 1\nmasks = true\n[count]\noverlay = true\n[label.boxes]\nskip = 5\n"
           "min-score = 0.2\nmodel = 'my model'\n",
       }) {
    EXPECT_EQ(ParseConfig(text), expected) << text;
  }
}

TEST(ParserTest, ParsesListInConfigFile) {
  EXPECT_EQ(ParseConfig("source = ['a b', 'c']")["source"], nlohmann::json::array({"a b", "c"}));
}

TEST(ParserTest, CommandLineOverridesConfigFile) {
  EXPECT_EQ(ParseConfig("skip = 5", {"--skip", "7"})["skip"], 7);
}

TEST(ParserTest, RejectsInvalidConfigFile) {
  EXPECT_THAT(ParseConfig("skipp = 5").dump(), HasSubstr("`skipp` is not an option"));
  EXPECT_THAT(ParseConfig("skip = 0").dump(), HasSubstr("vinea.toml"));
  EXPECT_THAT(ParseConfig("min-score = 0,2").dump(), HasSubstr("without a comma"));
  EXPECT_THAT(ParseConfig("skip = 1 000").dump(), HasSubstr("takes one value"));
  EXPECT_THAT(ParseConfig("[cuont]\nskip = 1").dump(), HasSubstr("[cuont] is not a command"));
  EXPECT_THAT(ParseConfig(std::string("\xFF\xFEs\0k\0", 6)).dump(), HasSubstr("UTF-8"));
}

}  // namespace
}  // namespace vinea::cli
