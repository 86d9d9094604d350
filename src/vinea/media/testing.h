#pragma once

// Test support for this layer.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <string>

#include "vinea/core/error.h"
#include "vinea/core/testing.h"

namespace vinea {

// Four quadrants of different colors, which expose any rotation, flip or wrong color matrix.
inline cv::Mat MakeTestPattern(cv::Size size = {96, 64}) {
  const cv::Mat3b quadrants({2, 2}, {{40, 50, 200}, {50, 180, 60}, {190, 60, 40}, {170, 210, 220}});
  cv::Mat pattern;
  cv::resize(quadrants, pattern, size, 0, 0, cv::INTER_NEAREST);
  return pattern;
}

// Compares points well inside each quadrant, where compression does not alter the colors.
inline testing::AssertionResult MatchesTestPattern(const cv::Mat& bgr, cv::Size size = {96, 64},
                                                   double tolerance = 5) {
  if (bgr.size() != size || bgr.type() != CV_8UC3 || !bgr.isContinuous()) {
    return testing::AssertionFailure() << "the image size is " << bgr.size() << ", not " << size;
  }
  const cv::Mat pattern = MakeTestPattern(size);
  for (const int row : {1, 3, 5, 7}) {
    for (const int column : {1, 3, 5, 7}) {
      const cv::Rect sample_rect(size.width * column / 8, size.height * row / 8, 1, 1);
      if (cv::norm(bgr(sample_rect), pattern(sample_rect), cv::NORM_INF) > tolerance) {
        return testing::AssertionFailure() << bgr(sample_rect) << " at " << sample_rect.tl()
                                           << ", not " << pattern(sample_rect);
      }
    }
  }
  return testing::AssertionSuccess();
}

// The message of the InputError that `action` throws.
template <typename Action>
std::string GetInputErrorMessage(Action action) {
  try {
    static_cast<void>(action());
  } catch (const InputError& error) {
    return error.what();
  }
  return "no InputError was thrown";
}

// Provides a directory that contains color_pattern.png, in which a test creates its inputs.
class MediaTest : public testing::Test {
 protected:
  MediaTest() { cv::imwrite(directory_ / "color_pattern.png", MakeTestPattern()); }

  // Runs ffmpeg in the test directory, and returns the path of its output.
  std::filesystem::path RunFfmpeg(const std::string& name, const std::string& arguments) {
    const std::string command =
        fmt::format("cd '{}' && '{}' -nostdin -v error -y {} {}", directory_.GetPath().string(),
                    VINEA_FFMPEG, arguments, name);
    // NOLINTNEXTLINE(bugprone-command-processor): the arguments come from the tests.
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
    return directory_ / name;
  }

  static std::filesystem::path GetFixturePath(const std::string& name) {
    return GetSourcePath("tests/fixtures/media") / name;
  }

  ScopedTestDirectory directory_;
};

}  // namespace vinea
