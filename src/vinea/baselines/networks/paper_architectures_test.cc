#include "vinea/baselines/networks/paper_architectures.h"

#include "vinea/baselines/networks/anchors.h"
#include "vinea/baselines/networks/regions.h"
#include "vinea/infer/onnx_export_testing.h"

namespace vinea {
namespace {

const cv::Size kInputPx(64, 32);

TEST(BuildStandaloneOnnx, MatchesDecodingOfAnchors) {
  RegisterPaperArchitectures();
  cv::RNG random(1);
  for (const int class_count : {1, 3}) {
    const auto count = static_cast<int>(AnchorGrid{kInputPx, class_count}.GetOffset({3}));
    ExpectSameBoxes(MakeNoiseTensor({count}, count, random), FindArchitecture("yolov5n"), kInputPx,
                    class_count);
  }
}

TEST(BuildStandaloneOnnx, MatchesDecodingOfRegions) {
  RegisterPaperArchitectures();
  cv::RNG random(1);
  for (const int class_count : {1, 3}) {
    const int row_size = RegionRow{class_count}.GetSize();
    const int count = 50 * row_size;
    Tensor output = MakeNoiseTensor({count}, count, random);
    for (int first = 0; first < count; first += row_size) {
      for (int corner = 0; corner < RegionRow::kCorners; ++corner) {
        output.values[first + corner] = random.uniform(0.F, 30.F) + (corner < 2 ? 0.F : 35.F);
      }
    }
    ExpectSameBoxes(output, FindArchitecture("maskrcnn-r18"), kInputPx, class_count);
  }
}

}  // namespace
}  // namespace vinea
