#include "vinea/dataset/testing.h"

namespace vinea {
namespace {

using LabelMe = DatasetTest;

TEST_F(LabelMe, IgnoresLetterCaseAndOuterSpacesInLabels) {
  WriteTestFile("a.json", R"({"imagePath":"a.jpg","shapes":[
    {"label":"grape","shape_type":"rectangle","points":[[1,2],[5,6]]},
    {"label":" Grape ","shape_type":"rectangle","points":[[7,2],[9,6]]}]})");
  const Dataset dataset = ReadTestDataset("a.json");
  EXPECT_EQ(dataset.classes, std::vector<std::string>{"grape"});
  EXPECT_EQ(dataset.images.at(0).annotations.size(), 2);
}

}  // namespace
}  // namespace vinea
