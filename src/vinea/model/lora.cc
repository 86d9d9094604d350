#include "vinea/model/lora.h"

#include <opencv2/core.hpp>

#include "vinea/core/error.h"
#include "vinea/model/weights.h"

namespace vinea {

void MergeLoraFactors(Tensors& weights) {
  for (const auto& [name, down] : weights) {
    if (!name.ends_with(kLoraDownSuffix)) continue;
    const std::string layer = name.substr(0, name.rfind(kLoraDownSuffix));
    const auto matrix = weights.find(layer + ".weight");
    if (matrix == weights.end() || matrix->second.shape.size() != 2 || down.shape.size() != 2 ||
        down.values.empty() || down.shape[1] != matrix->second.shape[1]) {
      throw InputError("the LoRA factor {} matches no linear layer of the backbone", name);
    }
    const auto output_count = static_cast<int>(matrix->second.shape[0]);
    const auto rank = static_cast<int>(down.shape[0]);
    const Tensor up = FindWeight(weights, layer + kLoraUpSuffix, {output_count, rank});
    cv::Mat merged = cv::Mat(matrix->second.values).reshape(1, output_count);
    const cv::Mat down_rows = cv::Mat(down.values).reshape(1, rank);
    for (int row = 0; row < output_count; ++row) {
      for (int index = 0; index < rank; ++index) {
        cv::scaleAdd(down_rows.row(index), up.values[row * rank + index], merged.row(row),
                     merged.row(row));
      }
    }
  }
}

}  // namespace vinea
