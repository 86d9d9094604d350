#include "benchmarks/counting/generate.h"

#include <fmt/format.h>
#include <tbb/parallel_for_each.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <memory>
#include <opencv2/imgproc.hpp>

#include "benchmarks/counting/ground_truth.h"
#include "benchmarks/counting/scenes.h"
#include "benchmarks/counting/shell.h"
#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/infer/detector.h"
#include "vinea/media/video_writer.h"

namespace vinea::benchmark {
namespace {

namespace fs = std::filesystem;

using AnnotationsByFrame = std::vector<std::vector<Annotation>>;

// Motion blur along the row, drifting exposure and sensor noise.
void ApplyCameraEffects(const SequencePlan& plan, float time_s, float speed_px_per_s, cv::RNG& rng,
                        cv::Mat& bgr) {
  constexpr float kExposureS = 1.0F / 120;
  constexpr float kMaxBlurPx = 4;
  if (const float blur_px = std::min(speed_px_per_s * kExposureS, kMaxBlurPx); blur_px > 1) {
    // A box filter of width w has a standard deviation of 0.29 w.
    cv::GaussianBlur(bgr, bgr, {7, 1}, 0.29 * blur_px);
  }
  cv::Mat noise(bgr.size(), CV_8UC3);
  rng.fill(noise, cv::RNG::UNIFORM, 0, 8);
  cv::addWeighted(bgr, 1 + 0.08 * std::sin(0.9 * time_s + plan.index), noise, 1, -3.5, bgr);
}

struct SequenceAnnotations {
  AnnotationsByFrame near_row;
  AnnotationsByFrame background_row;
};

SequenceAnnotations RenderSequence(const SequencePlan& plan, const Sources& sources,
                                   const std::function<void(const cv::Mat&, double)>& write_frame) {
  const SceneRenderer render = plan.scene == SceneKind::kLayered ? MakeLayeredScene(plan, sources)
                               : plan.scene == SceneKind::kPan   ? MakePanScene(plan, sources)
                                                                 : MakeRenderedScene(plan);
  const std::vector<PinholeCamera> cameras = SampleCameras(plan);
  cv::RNG noise_rng(plan.seed);
  SequenceAnnotations annotations;
  for (size_t i = 0; i < cameras.size(); ++i) {
    const double time_s = static_cast<double>(i) / plan.frames_per_second;
    RenderedView image = render(cameras[i], static_cast<float>(time_s));
    const cv::Point3f target_m(cameras[i].position_m.x, 0, 0);
    const float shift_px =
        cameras[i].Project(target_m).x - cameras[i == 0 ? 1 : i - 1].Project(target_m).x;
    ApplyCameraEffects(plan, static_cast<float>(time_s),
                       std::abs(shift_px) * static_cast<float>(plan.frames_per_second), noise_rng,
                       image.bgr);
    write_frame(image.bgr, time_s);
    annotations.near_row.push_back(std::move(image.bunches));
    annotations.background_row.push_back(std::move(image.background_bunches));
  }
  return annotations;
}

std::string FormatDetectionRow(int frame, const Box& box, float score) {
  return fmt::format("{},-1,{:.2f},{:.2f},{:.2f},{:.2f},{:.4f}\n", frame, box.x, box.y, box.width,
                     box.height, score);
}

std::string FormatTrueDetections(const SequenceAnnotations& annotations) {
  std::string rows;
  for (size_t i = 0; i < annotations.near_row.size(); ++i) {
    for (const AnnotationsByFrame* row : {&annotations.near_row, &annotations.background_row}) {
      for (const Annotation& bunch : (*row)[i]) {
        if (bunch.visibility >= kMinEvaluatedVisibility)
          rows += FormatDetectionRow(static_cast<int>(i) + 1, bunch.box, 1);
      }
    }
  }
  return rows;
}

std::string DetectInVideo(const std::shared_ptr<const Detector>& detector, const fs::path& video) {
  const ImageDetector detect = MakeVideoDetector(detector, video);
  std::string rows;
  VideoReader reader(video);
  while (const std::optional<Frame> frame = reader.ReadFrame()) {
    for (const Detection& detection : detect(*frame->image))
      rows += FormatDetectionRow(frame->number, detection.box, detection.score);
  }
  return rows;
}

struct PhoneFormat {
  std::string_view name;
  // Relative to the rendered 1080p at 60 frames a second.
  size_t frame_stride = 1;
  int scale = 1;
  std::string_view encoder_options;
};

constexpr auto kPhoneFormats = std::to_array<PhoneFormat>({
    {"1080p30", 2, 1, "-c:v libx264 -preset veryfast -bf 0 -g 30 -b:v 15M"},
    {"1080p60", 1, 1, "-c:v libx264 -preset veryfast -bf 0 -g 60 -b:v 25M"},
    {"2160p30-hevc", 2, 2,
     "-c:v libx265 -preset ultrafast -x265-params log-level=error -tag:v hvc1 -g 30 -b:v 40M"},
});

}  // namespace

void GenerateSequences(const Sources& sources, Split split, const fs::path& output_directory,
                       std::string_view name_filter) {
  const Model model = LoadModel("fast");
  // The input scale is that of `vinea count`.
  const auto detector = std::make_shared<const Detector>(
      model, DetectorOptions{.min_score = 0.05F, .input_scale = 0.92F}, Context{});
  fs::create_directories(output_directory);
  tbb::parallel_for_each(PlanSequences(split), [&](const SequencePlan& plan) {
    if (!plan.name.contains(name_filter) || fs::exists(output_directory / plan.name)) return;
    WriteDirectoryAtomically(output_directory / plan.name, [&](const fs::path& directory) {
      VideoWriter video(directory / "video.mp4", plan.size, plan.frames_per_second);
      const SequenceAnnotations annotations = RenderSequence(
          plan, sources, [&](const cv::Mat& bgr, double time_s) { video.Write(bgr, time_s); });
      video.Finish();
      WriteFileAtomically(directory / "gt.txt", FormatGroundTruth(annotations.near_row));
      WriteFileAtomically(directory / "background.txt",
                          FormatGroundTruth(annotations.background_row));
      WriteFileAtomically(directory / "det-true.txt", FormatTrueDetections(annotations));
      WriteFileAtomically(directory / "det.txt", DetectInVideo(detector, directory / "video.mp4"));
    });
    fmt::print("{}\n", plan.name);
  });
}

void GeneratePhoneVideos(const Sources& sources, const fs::path& output_directory,
                         const std::string& ffmpeg) {
  // 5 s at 0.8 m/s.
  const SequencePlan plan{.seed = 30'000,
                          .size = {1920, 1080},
                          .frame_count = 300,
                          .frames_per_second = 60,
                          .distance_m = 1.25F,
                          .travel_m = 4,
                          .bunches_per_m = 5.5F};
  std::string command =
      QuoteArgument(ffmpeg) + " -v error -y -f rawvideo -pix_fmt bgr24 -s 1920x1080 -r 60 -i -";
  for (const PhoneFormat& format : kPhoneFormats) {
    fs::create_directories(output_directory / format.name);
    command += fmt::format(
        " -vf 'framestep={},scale=iw*{}:-1:out_color_matrix=bt709,format=yuv420p' -colorspace "
        "bt709 {} {}",
        format.frame_stride, format.scale, format.encoder_options,
        QuoteArgument(fs::absolute(output_directory / format.name / "video.mp4").string()));
  }
  std::unique_ptr<FILE, decltype([](FILE* file) { pclose(file); })> pipe(
      popen(command.c_str(), "w"));  // NOLINT(bugprone-command-processor): arguments are quoted.
  if (!pipe) throw InputError("{}: cannot be started.", ffmpeg);
  const SequenceAnnotations annotations =
      RenderSequence(plan, sources, [&](const cv::Mat& bgr, double /*time_s*/) {
        if (std::fwrite(bgr.data, bgr.elemSize(), bgr.total(), pipe.get()) != bgr.total())
          throw InputError("{}: stopped reading frames.", ffmpeg);
      });
  if (pclose(pipe.release()) != 0) throw InputError("{}: failed to encode the videos.", ffmpeg);

  for (const PhoneFormat& format : kPhoneFormats) {
    AnnotationsByFrame frames;
    for (size_t i = 0; i < annotations.near_row.size(); i += format.frame_stride) {
      for (Annotation& bunch : frames.emplace_back(annotations.near_row[i]))
        bunch.box = ScaleBox(bunch.box, format.scale, format.scale);
    }
    WriteFileAtomically(output_directory / format.name / "gt.txt", FormatGroundTruth(frames));
  }
}

}  // namespace vinea::benchmark
