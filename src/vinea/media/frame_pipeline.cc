#include "vinea/media/frame_pipeline.h"

#include <fmt/ranges.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <utility>

#include "vinea/core/allocator.h"
#include "vinea/core/thread_budget.h"
#include "vinea/media/take_reader.h"

namespace vinea {
namespace {

// Each holds a decoded frame, which is 25 MB at 4K and 10 bits.
constexpr int kMaxFramesInFlight = 16;
constexpr int kFramesBetweenTrims = 1000;

struct ThreadSplit {
  // With one, decoding runs inside the pipeline.
  int decoder_thread_count;
  int worker_count;
};

ThreadSplit SplitThreads(int thread_count) {
  // Each decoder thread holds frames of its own.
  constexpr int kMaxDecoderThreadCount = 8;
  // Decoding is from a third of the work to nearly all of it. A budget of every core cannot be
  // exceeded, so both stages get all of it, and the scheduler balances them.
  if (thread_count >= GetAvailableThreadCount())
    return {std::min(thread_count, kMaxDecoderThreadCount), thread_count};
  const int decoder_count = std::clamp(thread_count / 3, 1, kMaxDecoderThreadCount);
  return {decoder_count,
          std::max(1, decoder_count > 1 ? thread_count - decoder_count : thread_count)};
}

}  // namespace

std::string GetVideoName(const Take& video) {
  std::vector<std::string> names;
  for (const std::filesystem::path& input_path : video.GetPaths()) {
    const std::filesystem::path path = std::filesystem::absolute(input_path).lexically_normal();
    names.push_back((path.has_filename() ? path : path.parent_path()).filename().string());
  }
  return fmt::to_string(fmt::join(names, " + "));
}

VideoPass ProcessFrames(const Take& video, std::string_view stage,
                        const FrameTaskFactory& make_task, const Context& context,
                        const FrameTaskFactory& make_unreadable_task) {
  const auto [decoder_thread_count, worker_count] = SplitThreads(context.threads);
  TakeReader reader(video, decoder_thread_count);
  const int expected_frame_count = reader.GetExpectedFrameCount();
  int decoded_frame_count = 0;

  using TaskPointer = std::shared_ptr<FrameTask>;
  constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
  constexpr auto kParallel = tbb::filter_mode::parallel;
  const auto decode =
      tbb::make_filter<void, TaskPointer>(kInOrder, [&](tbb::flow_control& control) {
        while (std::optional<TakeFrame> next = reader.ReadFrame()) {
          if (next->readable) {
            ++decoded_frame_count;
            return TaskPointer(make_task(std::move(next->frame)));
          }
          if (make_unreadable_task)
            return TaskPointer(make_unreadable_task(std::move(next->frame)));
        }
        control.stop();
        return TaskPointer();
      });
  const auto make_stage_filter = [](tbb::filter_mode mode, void (FrameTask::*action)()) {
    return tbb::make_filter<TaskPointer, TaskPointer>(mode, [action](TaskPointer task) {
      std::invoke(action, *task);
      return task;
    });
  };
  int processed_frame_count = 0;
  const auto collect = tbb::make_filter<TaskPointer, void>(kInOrder, [&](const TaskPointer& task) {
    task->CollectResults();
    if (++processed_frame_count % kFramesBetweenTrims == 0) TrimHeap();
    context.progress(
        {stage, "frames", processed_frame_count,
         expected_frame_count > 0 ? std::max(expected_frame_count, processed_frame_count) : 0});
  });

  tbb::task_arena(worker_count).execute([&] {
    tbb::parallel_pipeline(std::min(2 * worker_count + 1, kMaxFramesInFlight),
                           decode & make_stage_filter(kParallel, &FrameTask::PrepareFrame) &
                               make_stage_filter(kInOrder, &FrameTask::LinkToPreviousFrame) &
                               make_stage_filter(kParallel, &FrameTask::CompareWithPreviousFrame) &
                               collect);
  });
  return {.frames_per_second = reader.GetFramesPerSecond(),
          .read_errors = reader.GetReadErrors(),
          .decoded_frame_count = decoded_frame_count};
}

}  // namespace vinea
