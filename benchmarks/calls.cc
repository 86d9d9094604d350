// The C++ side of bindings.py. It prints the wall-clock and CPU seconds per call.
//   vinea-calls count VIDEO DIRECTORY
//   vinea-calls detect|masks RAW_BGR_FILE WIDTH HEIGHT INPUT_PX CALLS

#include <chrono>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iterator>

#include "vinea/api/vinea.h"

namespace {

template <typename Function>
void MeasureCallTime(int call_count, const Function& function) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  for (int i = 0; i < call_count; ++i) function();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%.9f %.9f\n", elapsed.count() / call_count,
              static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC / call_count);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.at(0) == "count") {
    MeasureCallTime(
        1, [&] { vinea::api::Run("count", {arguments.at(1), "-o", arguments.at(2), "--quiet"}); });
    return 0;
  }
  std::ifstream file(arguments.at(1), std::ios::binary);
  const std::vector<uint8_t> pixels(std::istreambuf_iterator<char>(file), {});
  const vinea::api::Image image{pixels.data(), std::stoi(arguments.at(2)),
                                std::stoi(arguments.at(3))};
  const vinea::api::Detector detector(
      {.input_px = std::stof(arguments.at(4)), .masks = arguments.at(0) == "masks"});
  const auto detect = [&] { return detector.Detect(image); };
  detect();
  MeasureCallTime(std::stoi(arguments.at(5)), detect);
}
