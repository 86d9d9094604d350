#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <opencv2/core.hpp>
#include <random>

namespace vinea {

// A generator whose numbers are the same with every standard library, since it uses none of the
// standard distributions. Uniform samples are computed in single precision.
class Rng {
 public:
  // One seed gives independent numbers in each stream. Only the low 32 bits of `stream` are used.
  Rng(uint64_t stream, uint64_t seed) : engine_(MakeEngine(stream, seed)) {}

  float SampleUniform(double low, double high) {
    const auto start = static_cast<float>(low);
    return start +
           (static_cast<float>(high) - start) * static_cast<float>(engine_() >> 8U) * 0x1p-24F;
  }
  float SampleLogUniform(float low, float high) {
    return std::exp(SampleUniform(std::log(low), std::log(high)));
  }
  // Log-uniform from 1 / `max_factor` to `max_factor`.
  double SampleScaleFactor(double max_factor) { return std::pow(max_factor, SampleUniform(-1, 1)); }
  // A triangular distribution from -half_width to half_width.
  float SampleTriangular(float half_width) {
    return half_width * (SampleUniform(0, 1) - SampleUniform(0, 1));
  }
  cv::Point3f SampleOffset(float half_width) {
    return {SampleTriangular(half_width), SampleTriangular(half_width),
            SampleTriangular(half_width)};
  }
  double SampleNormal(double stddev) { return MakeOpenCvRng().gaussian(stddev); }
  void FillNormal(cv::InputOutputArray values, double stddev, double mean = 0) {
    MakeOpenCvRng().fill(values, cv::RNG::NORMAL, cv::Scalar::all(mean), cv::Scalar::all(stddev));
  }
  bool SampleBernoulli(double probability) {
    return SampleUniform(0, 1) < static_cast<float>(probability);
  }
  template <std::integral T>
  T SampleIndex(T count) {
    return static_cast<T>(engine_() % static_cast<uint32_t>(count));
  }
  // Rounds stochastically to an integer whose mean is `expected`.
  int SampleCount(float expected) { return static_cast<int>(expected + SampleUniform(0, 1)); }

  template <typename List>
  auto SampleElement(const List& list) {
    return list[SampleIndex(list.size())];
  }

 private:
  static std::mt19937 MakeEngine(uint64_t stream, uint64_t seed) {
    std::seed_seq seed_sequence{stream, seed, seed >> 32U};
    return std::mt19937(seed_sequence);
  }
  // For its ziggurat sampler.
  cv::RNG MakeOpenCvRng() {
    const uint64_t high_bits = engine_();
    return {high_bits << 32U | engine_()};
  }

  std::mt19937 engine_;
};

}  // namespace vinea
