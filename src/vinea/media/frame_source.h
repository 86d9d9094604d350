#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vinea/media/video_reader.h"

namespace vinea {

// A video file or an image sequence. Only an image sequence numbers its frames itself, by index.
class VideoReader::Source {
 public:
  virtual ~Source() = default;
  [[nodiscard]] virtual std::optional<Frame> ReadFrame() = 0;
  [[nodiscard]] virtual int GetExpectedFrameCount() const = 0;
  [[nodiscard]] virtual double GetFramesPerSecond() const = 0;
  [[nodiscard]] const std::vector<std::string>& GetReadErrors() const { return read_errors_; }

 protected:
  std::vector<std::string> read_errors_;
};

}  // namespace vinea
