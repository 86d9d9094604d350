#include "vinea/report/survey_map.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace vinea {
namespace {

FilmedStretch MakeStretch(GeoPosition position, int count) {
  return {.length_m = 10, .tally = Tally{count}, .position = position};
}

double ReadNumber(const nlohmann::json& text) { return std::stod(text.get<std::string>()); }

TEST(SurveyMap, ScaleBarMatchesDistancesAcrossTheAntimeridian) {
  // At 60 degrees, 0.01 degrees are 558.0 m of longitude and 1114.1 m of latitude.
  const nlohmann::json map = LayOutSurveyMap(
      {.blocks = {
           {"A", 1000, {MakeStretch({-60, 179.995}, 20), MakeStretch({-60.01, -179.995}, 69)}}}});
  ASSERT_EQ(map["scale"]["text"], "500 m");
  const double meters_per_unit = 500 / ReadNumber(map["scale"]["width"]);
  const nlohmann::json& dots = map["dots"];
  EXPECT_NEAR((ReadNumber(dots[1]["x"]) - ReadNumber(dots[0]["x"])) * meters_per_unit, 558, 2);
  EXPECT_NEAR((ReadNumber(dots[1]["y"]) - ReadNumber(dots[0]["y"])) * meters_per_unit, 1114, 2);
  EXPECT_EQ(map["legend"], nlohmann::json({"2", "3", "4", "5", "6", "7"}));
  EXPECT_EQ(dots[0]["color"], 0);
  EXPECT_EQ(dots[1]["color"], 4);
}

TEST(SurveyMap, LabelsOfCoincidentBlocksDoNotOverlap) {
  const nlohmann::json labels =
      LayOutSurveyMap({.blocks = {9, {"North", 1000, {MakeStretch({45, 9}, 50)}}}})["labels"];
  ASSERT_GE(labels.size(), 2);
  for (size_t i = 0; i < labels.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const auto get_distance = [&](const char* axis) {
        return std::abs(labels[i][axis].get<int>() - labels[j][axis].get<int>());
      };
      EXPECT_TRUE(get_distance("x") >= 40 || get_distance("y") >= 15) << i << " " << j;
    }
  }
}

}  // namespace
}  // namespace vinea
