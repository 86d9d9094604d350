#include "vinea/train/torch/torch_head.h"

#include <map>
#include <stdexcept>

#include "vinea/train/torch/cell_loss.h"

namespace vinea {
namespace {

class CellHead final : public TorchHead {
 public:
  using TorchHead::TorchHead;

  [[nodiscard]] TensorLoss ComputeLoss(const at::Tensor& output) const override {
    const auto& [input_px, stride_px, class_count] = GetTargets().layout;
    const CellGrid grid{input_px, stride_px, class_count};
    const at::Tensor cells = output.view({-1, grid.GetCellCount(), grid.GetValuesPerCell()});
    return ComputeCellLoss(cells, AssignCellTargets(grid, cells, GetTargets().objects));
  }
};

std::map<std::string_view, TorchHeadFactory>& GetFactories() {
  static std::map<std::string_view, TorchHeadFactory> factories = {
      {kCellHead.name, CreateTorchHead<CellHead>}};
  return factories;
}

}  // namespace

Value TorchHead::RunCustomOp(const CustomOp& op, const std::vector<Value>& /*inputs*/) {
  throw std::logic_error(std::string(op.type) + " has no LibTorch implementation");
}

void RegisterTorchHead(const BoxHead& head, TorchHeadFactory factory) {
  GetFactories()[head.name] = factory;
}

std::unique_ptr<TorchHead> MakeTorchHead(const BoxHead& head, const HeadTargets& targets) {
  const auto entry = GetFactories().find(head.name);
  return entry == GetFactories().end() ? nullptr : entry->second(targets);
}

}  // namespace vinea
