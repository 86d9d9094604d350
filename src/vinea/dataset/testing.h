#pragma once

// Fixtures for the tests of this layer.

#include <gtest/gtest.h>

#include <opencv2/core.hpp>
#include <string>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/dataset/io.h"
#include "vinea/media/image_file.h"

namespace vinea {

// Provides a temporary directory in which a test writes a dataset.
class DatasetTest : public testing::Test {
 protected:
  void WriteTestFile(const std::string& name, std::string_view text) const {
    WriteFileAtomically(directory_ / name, text);
  }

  // `size` is as stored, before the EXIF `orientation` is applied.
  void WriteTestImage(const std::string& name, cv::Size size = {200, 100},
                      char orientation = 1) const {
    using namespace std::string_literals;
    const std::string exif =
        "\xFF\xE1\0\x22"
        "Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0"s +
        orientation + std::string(6, '\0');
    WriteTestFile(name, EncodeJpeg(cv::Mat(size, CV_8UC3, cv::Scalar::all(90))).insert(2, exif));
  }

  [[nodiscard]] Dataset ReadTestDataset(const std::string& name,
                                        const ReadOptions& options = {}) const {
    return ReadDataset(directory_ / name, options);
  }

  [[nodiscard]] testing::AssertionResult FailsWithMessage(const std::string& name,
                                                          std::string_view expected_message) const {
    try {
      static_cast<void>(ReadTestDataset(name));
    } catch (const InputError& error) {
      if (std::string_view(error.what()).contains(expected_message)) {
        return testing::AssertionSuccess();
      }
      return testing::AssertionFailure() << "the message is: " << error.what();
    }
    return testing::AssertionFailure() << "no InputError was thrown";
  }

  ScopedTestDirectory directory_;
};

inline testing::AssertionResult AreBoxesNear(const Box& a, const Box& b,
                                             double tolerance_px = 1e-6) {
  if (cv::norm(a.tl() - b.tl()) <= tolerance_px && cv::norm(a.br() - b.br()) <= tolerance_px) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << a << " is not " << b;
}

}  // namespace vinea
