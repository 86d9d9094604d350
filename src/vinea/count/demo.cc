#include "vinea/count/demo.h"

#include <fmt/format.h>
#include <tbb/parallel_pipeline.h>

#include "vinea/core/files.h"
#include "vinea/dataset/mot.h"
#include "vinea/media/video_writer.h"
#include "vinea/synth/ground_truth.h"

namespace vinea {
namespace {

constexpr std::string_view kVideoName = "video.mp4";

std::string FormatDetectionRows(int frame, const std::vector<Annotation>& bunches) {
  std::string rows;
  for (const Annotation& bunch : bunches) {
    if (bunch.crowd) continue;
    const Box& box = bunch.box;
    rows += fmt::format("{},-1,{},{},{},{},1\n", frame, box.x, box.y, box.width, box.height);
  }
  return rows;
}

}  // namespace

std::vector<Track> WriteSyntheticRow(const RowOptions& options,
                                     const std::filesystem::path& directory,
                                     const Context& context) {
  const RenderedRow row(options);
  VideoWriter video(directory / kVideoName, options.size, options.frames_per_second);
  std::vector<std::vector<Annotation>> labels;
  std::string boxes;

  int started_count = 0;
  const auto next_frame = [&](tbb::flow_control& flow) {
    if (started_count >= row.GetFrameCount()) flow.stop();
    return ++started_count;
  };
  const auto render = [&](int frame) { return row.Render(frame); };
  const auto write = [&](RenderedView view) {
    const int frame = static_cast<int>(labels.size()) + 1;
    boxes += FormatDetectionRows(frame, view.bunches) +
             FormatDetectionRows(frame, view.background_bunches);
    labels.push_back(std::move(view.bunches));
    video.Write(view.bgr, row.GetTimeS(frame));
    context.progress({"Rendering", "frames", frame, row.GetFrameCount()});
  };
  tbb::parallel_pipeline(
      static_cast<size_t>(context.threads),
      tbb::make_filter<void, int>(tbb::filter_mode::serial_in_order, next_frame) &
          tbb::make_filter<int, RenderedView>(tbb::filter_mode::parallel, render) &
          tbb::make_filter<RenderedView, void>(tbb::filter_mode::serial_in_order, write));
  video.Finish();

  std::vector<Track> ground_truth = BuildGroundTruthTracks(labels, options.frames_per_second);
  WriteMotTracks(ground_truth, directory / "gt.txt");
  WriteFileAtomically(directory / "det.txt", boxes);
  return ground_truth;
}

DemoResult RunDemo(const DetectionSource& source, const std::filesystem::path& directory,
                   const Context& context) {
  const RowOptions row{.seed = context.seed};
  const std::vector<Track> ground_truth = WriteSyntheticRow(row, directory, context);
  const Take video(directory / kVideoName);
  return {video, CountVideo(video, source, {}, context), static_cast<int>(ground_truth.size()),
          row.bunches};
}

}  // namespace vinea
