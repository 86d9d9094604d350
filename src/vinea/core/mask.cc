#include "vinea/core/mask.h"

#include <algorithm>
#include <utility>

namespace vinea {
namespace {

uint32_t GetColumnMajorIndex(int x, int y, cv::Size size) {
  return static_cast<uint32_t>(int64_t{x} * size.height + y);
}

// Iterates over the foreground runs, as column-major index ranges [begin, end).
class ForegroundRunIterator {
 public:
  explicit ForegroundRunIterator(const Mask& mask) : runs_(&mask.runs) { Advance(); }

  [[nodiscard]] bool IsDone() const { return done_; }
  [[nodiscard]] int64_t GetBegin() const { return begin_; }
  [[nodiscard]] int64_t GetEnd() const { return end_; }

  void Advance() {
    do {
      done_ = run_index_ + 1 >= runs_->size();
      if (done_) return;
      begin_ = end_ + (*runs_)[run_index_];
      end_ = begin_ + (*runs_)[run_index_ + 1];
      run_index_ += 2;
    } while (begin_ == end_);
  }

 private:
  const std::vector<uint32_t>* runs_;
  size_t run_index_ = 0;
  int64_t begin_ = 0;
  int64_t end_ = 0;
  bool done_ = false;
};

}  // namespace

Mask MakeMaskFromTransitions(std::vector<uint32_t> transitions, cv::Size size) {
  // Contours give long monotonic subsequences, on which merge sort is far faster than quicksort.
  if (!std::ranges::is_sorted(transitions)) std::ranges::stable_sort(transitions);
  const uint32_t end = GetColumnMajorIndex(size.width, 0, size);
  size_t kept_count = 0;
  for (const uint32_t index : transitions) {
    if (index >= end) break;
    if (kept_count > 0 && transitions[kept_count - 1] == index) {
      --kept_count;
    } else {
      transitions[kept_count++] = index;
    }
  }
  transitions.resize(kept_count);
  transitions.push_back(end);
  for (size_t i = kept_count; i > 0; --i) transitions[i] -= transitions[i - 1];
  return {size, std::move(transitions)};
}

Mask EncodeMask(const cv::Mat& pixels, cv::Point origin, cv::Size size) {
  CV_Assert(pixels.empty() || pixels.type() == CV_8U);
  const cv::Rect clipped_rect = cv::Rect(origin, pixels.size()) & cv::Rect({}, size);
  std::vector<uint32_t> transitions;
  if (!clipped_rect.empty()) {
    const cv::Mat columns = pixels(clipped_rect - origin).t();
    for (int x = 0; x < clipped_rect.width; ++x) {
      const auto* column = columns.ptr<uint8_t>(x);
      bool is_foreground = false;
      for (int y = 0; y <= clipped_rect.height; ++y) {
        if (is_foreground == (y < clipped_rect.height && column[y] != 0)) continue;
        transitions.push_back(GetColumnMajorIndex(clipped_rect.x + x, clipped_rect.y + y, size));
        is_foreground = !is_foreground;
      }
    }
  }
  return MakeMaskFromTransitions(std::move(transitions), size);
}

cv::Mat DecodeMask(const Mask& mask, cv::Rect region) {
  if (region.empty()) return {};
  cv::Mat columns = cv::Mat::zeros(region.width, region.height, CV_8U);
  const int64_t height = mask.size.height;
  for (ForegroundRunIterator span(mask); !span.IsDone(); span.Advance()) {
    const int64_t last = std::min<int64_t>((span.GetEnd() - 1) / height, region.br().x - 1);
    for (int64_t x = std::max<int64_t>(span.GetBegin() / height, region.x); x <= last; ++x) {
      const auto top = std::max<int64_t>({span.GetBegin() - x * height, 0, region.y});
      const auto bottom = std::min<int64_t>({span.GetEnd() - x * height, height, region.br().y});
      if (top >= bottom) continue;
      auto* column = columns.ptr<uint8_t>(static_cast<int>(x - region.x));
      std::fill_n(column + (top - region.y), bottom - top, uint8_t{255});
    }
  }
  return columns.t();
}

int64_t ComputeMaskArea(const Mask& mask) {
  int64_t area = 0;
  for (size_t i = 1; i < mask.runs.size(); i += 2) area += mask.runs[i];
  return area;
}

cv::Rect ComputeMaskBounds(const Mask& mask) {
  ForegroundRunIterator span(mask);
  if (span.IsDone()) return {};
  const int64_t height = mask.size.height;
  const int64_t left = span.GetBegin() / height;
  int64_t right = left;
  int64_t top = height;
  int64_t bottom = 0;
  for (; !span.IsDone(); span.Advance()) {
    while ((right + 1) * height < span.GetEnd()) ++right;
    const int64_t y = span.GetBegin() - right * height;
    // A run that starts in an earlier column touches both the top and the bottom.
    top = std::min(top, std::max<int64_t>(y, 0));
    bottom = std::max(bottom, y < 0 ? height : span.GetEnd() - right * height);
  }
  return {static_cast<int>(left), static_cast<int>(top), static_cast<int>(right - left + 1),
          static_cast<int>(bottom - top)};
}

int64_t ComputeIntersectionArea(const Mask& a, const Mask& b) {
  int64_t area = 0;
  for (ForegroundRunIterator runs_a(a), runs_b(b); !runs_a.IsDone() && !runs_b.IsDone();) {
    const int64_t end = std::min(runs_a.GetEnd(), runs_b.GetEnd());
    area += std::max<int64_t>(end - std::max(runs_a.GetBegin(), runs_b.GetBegin()), 0);
    (runs_a.GetEnd() == end ? runs_a : runs_b).Advance();
  }
  return area;
}

Mask ComputeMaskUnion(const Mask& a, const Mask& b) {
  std::vector<uint32_t> transitions;
  for (ForegroundRunIterator runs_a(a), runs_b(b); !runs_a.IsDone() || !runs_b.IsDone();) {
    ForegroundRunIterator& first =
        runs_b.IsDone() || (!runs_a.IsDone() && runs_a.GetBegin() < runs_b.GetBegin()) ? runs_a
                                                                                       : runs_b;
    const auto begin = static_cast<uint32_t>(first.GetBegin());
    const auto end = static_cast<uint32_t>(first.GetEnd());
    if (!transitions.empty() && begin <= transitions.back()) {
      transitions.back() = std::max(transitions.back(), end);
    } else {
      transitions.insert(transitions.end(), {begin, end});
    }
    first.Advance();
  }
  return MakeMaskFromTransitions(std::move(transitions), a.size);
}

}  // namespace vinea
