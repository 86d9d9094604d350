#include "vinea/baselines/experiments.h"

#include <fmt/format.h>

#include <array>

#include "vinea/baselines/experiment_data.h"
#include "vinea/baselines/experiment_metrics.h"
#include "vinea/core/files.h"
#include "vinea/core/fingerprint.h"
#include "vinea/core/option_check.h"
#include "vinea/core/source_fingerprint.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

template <typename T>
using Named = std::pair<const char*, T>;

constexpr std::array kTrackers = {Named<TrackerKind>("SfM tracker", TrackerKind::kSfm),
                                  Named<TrackerKind>("DeepSORT", TrackerKind::kDeepSort)};
constexpr std::array kRefiners = {
    Named<Refiner>("unrefined", Refiner::kNone), Named<Refiner>("dilation", Refiner::kDilation),
    Named<Refiner>("SLIC", Refiner::kSlic), Named<Refiner>("GrabCut", Refiner::kGrabCut)};
constexpr const char* kDefaultModelLabel = "vinea's fast, not adapted";
constexpr const char* kRenderedNote =
    "The target is a rendered pergola, in place of the paper's masked photos. vinea's fast was "
    "trained on other rendered rows.";

class Experiments {
 public:
  Experiments(const ExperimentOptions& options, const fs::path& cache_directory,
              const Context& context)
      : options_(options),
        recipe_(options.recipe),
        cache_(cache_directory, HashValues(GetSourceFingerprint(), context.seed)),
        data_(options.data ? FindExperimentData(*options.data, cache_, context)
                           : RenderExperimentData(cache_, context)),
        system_(recipe_, data_.source, cache_, context),
        evaluator_(system_, cache_, context) {}

  [[nodiscard]] ExperimentResult CompareDetectorSizes() const {
    ExperimentResult result{1, "Detector sizes", "On the source's test photos.", kDetectionColumns};
    std::vector networks = {recipe_.detector};
    networks.append_range(options_.other_detectors);
    for (const Recipe::Network& network : networks) {
      const Model model = system_.GetSourceModel(network);
      result.rows.push_back({fmt::format("{}, {}", model.architecture, model.trained_on.back()),
                             evaluator_.EvaluateBoxes(model, data_.source_test)});
    }
    result.rows.push_back(
        {kDefaultModelLabel, evaluator_.EvaluateBoxes(default_model_, data_.source_test)});
    return result;
  }

  [[nodiscard]] ExperimentResult CompareSourceAndTargetDetectors() const {
    ExperimentResult result{2, "SDet against TDet",
                            "AP50. TDet learns from another video than the test video. The photos "
                            "are of other vineyards, in place of the paper's."};
    for (const fs::path& images : data_.target_images) {
      result.columns.push_back(images.filename().string());
    }
    result.columns.emplace_back("Test video");
    for (const auto& [name, model] : {Named<Model>("SDet", GetSourceDetector()),
                                      {"TDet", GetTargetDetector(data_.training_video)},
                                      {kDefaultModelLabel, default_model_}}) {
      ResultRow& row = result.rows.emplace_back(name);
      for (const fs::path& images : data_.target_images) {
        row.values.push_back(evaluator_.EvaluateBoxes(model, images).front());
      }
      row.values.push_back(evaluator_.ComputeVideoAp50(model, data_.test_video, data_.test_tracks));
    }
    return result;
  }

  [[nodiscard]] ExperimentResult CompareSkips() const {
    ExperimentResult result{3, "MOTA against skip", "One TDet for each skip, on the test video."};
    LineChart& chart = result.charts.emplace_back("Skip", "MOTA");
    for (const auto& [name, tracker] : kTrackers) {
      result.columns.emplace_back(name);
      chart.lines.push_back({name});
    }
    for (const int skip : {1, 2, 5, 10}) {
      const Model tdet = GetTargetDetector(data_.training_video, skip, recipe_.geometry);
      ResultRow& row = result.rows.emplace_back(fmt::format("Skip {}", skip));
      for (size_t index = 0; index < kTrackers.size(); ++index) {
        row.values.push_back(EvaluateOnTestVideo(tdet, kTrackers.at(index).second).metrics.front());
        chart.lines[index].points.emplace_back(skip, row.values.back());
      }
    }
    return result;
  }

  [[nodiscard]] ExperimentResult CompareTrackers() const {
    ExperimentResult result{4, "Trackers and geometries", "On the test video.", kTrackColumns};
    const auto add = [&](const std::string& name, const Model& model, TrackerKind tracker) {
      TrackerEvaluation tracked = EvaluateOnTestVideo(model, tracker);
      result.rows.push_back({name, tracked.metrics});
      result.plots.push_back({name, std::move(tracked.tracks), tracked.duration_s});
    };
    for (const auto& [name, model] :
         {Named<Model>("SDet", GetSourceDetector()),
          {"TDet by 2D features",
           GetTargetDetector(data_.training_video, recipe_.skip, Geometry::kFeatures)},
          {"TDet by SfM", GetTargetDetector(data_.training_video, recipe_.skip, Geometry::kSfm)}}) {
      for (const auto& [tracker_name, tracker] : kTrackers) {
        add(fmt::format("{}, {}", name, tracker_name), model, tracker);
      }
    }
    add(kDefaultModelLabel, default_model_, TrackerKind::kFlow);
    return result;
  }

  [[nodiscard]] ExperimentResult EvaluateSegmenterOnTarget() const {
    ExperimentResult result{5, "SSeg on the source and the target", kRenderedNote,
                            kDetectionColumns};
    for (const auto& [name, ground_truth] :
         {Named<fs::path>("source", data_.source_masked_test), {"target", data_.rendered.test}}) {
      result.rows.push_back({fmt::format("SSeg, {}", name),
                             evaluator_.EvaluateMasks(GetSourceSegmenter(), ground_truth)});
      result.rows.push_back({fmt::format("{}, {}", kDefaultModelLabel, name),
                             evaluator_.EvaluateDefaultMasks(default_model_, ground_truth)});
    }
    return result;
  }

  [[nodiscard]] ExperimentResult CompareRefiners() const {
    ExperimentResult result{6, "TSeg from true boxes, with each refiner",
                            "On another fruit, in place of the paper's masked photos.",
                            kDetectionColumns};
    const Model sseg = GetSourceSegmenter();
    const TargetSet boxes = ReadTargetSet(data_.boxed, /*masks=*/false);
    result.rows.push_back({"SSeg", evaluator_.EvaluateMasks(sseg, data_.boxed_test)});
    for (const auto& [name, refiner] : kRefiners) {
      const TargetSet masks = system_.GeneratePseudoMasks(boxes, sseg, {refiner});
      const Model tseg = system_.GetTargetModel(recipe_.segmenter, sseg, {&masks, 1});
      result.rows.push_back(
          {fmt::format("TSeg, {}", name), evaluator_.EvaluateMasks(tseg, data_.boxed_test)});
    }
    return result;
  }

  [[nodiscard]] ExperimentResult EvaluateFullPipeline() const {
    ExperimentResult result{7, "TSeg from TDet's boxes", kRenderedNote, kDetectionColumns};
    const RenderedTarget& target = data_.rendered;
    const Model sseg = GetSourceSegmenter();
    const Model tdet = GetTargetDetector(target.video);
    result.rows.push_back({"SSeg", evaluator_.EvaluateMasks(sseg, target.test)});
    for (const auto& [refined, refine] :
         {Named<RefineOptions>("unrefined", {Refiner::kNone}), {"refined", recipe_.refine}}) {
      std::vector<TargetSet> masks;
      for (const fs::path& input : {target.images, target.video}) {
        masks.push_back(system_.GeneratePseudoMasks(
            system_.DetectBoxes(LoadTargetImages(input), tdet, tdet.score_threshold), sseg,
            refine));
      }
      const std::span<const TargetSet> both = masks;
      for (const auto& [name, labels] :
           {std::pair("photos", both.first(1)), {"video", both.last(1)}, {"both", both}}) {
        const Model tseg = system_.GetTargetModel(recipe_.segmenter, sseg, labels);
        result.rows.push_back({fmt::format("TSeg on {}, {}", name, refined),
                               evaluator_.EvaluateMasks(tseg, target.test)});
      }
    }
    result.rows.push_back(
        {kDefaultModelLabel, evaluator_.EvaluateDefaultMasks(default_model_, target.test)});
    return result;
  }

 private:
  [[nodiscard]] TargetSet LoadTargetImages(const fs::path& input) const {
    return system_.CollectImages(ReadAdaptInputs({&input, 1}, {}));
  }
  [[nodiscard]] Model GetSourceDetector() const { return system_.GetSourceModel(recipe_.detector); }
  [[nodiscard]] Model GetSourceSegmenter() const {
    return system_.GetSourceModel(recipe_.segmenter);
  }
  [[nodiscard]] Model GetTargetDetector(const fs::path& video) const {
    return GetTargetDetector(video, recipe_.skip, recipe_.geometry);
  }
  [[nodiscard]] Model GetTargetDetector(const fs::path& video, int skip, Geometry geometry) const {
    const Model sdet = GetSourceDetector();
    const TargetSet boxes =
        system_.GeneratePseudoBoxes(LoadTargetImages(video), sdet, skip, geometry);
    return system_.GetTargetModel(recipe_.detector, sdet, {&boxes, 1});
  }
  [[nodiscard]] TrackerEvaluation EvaluateOnTestVideo(const Model& model,
                                                      TrackerKind tracker) const {
    return evaluator_.EvaluateTracker(model, tracker, data_.test_video, data_.test_tracks);
  }

  const ExperimentOptions& options_;
  const Recipe& recipe_;
  ArtifactCache cache_;
  ExperimentData data_;
  PaperSystem system_;
  ExperimentEvaluator evaluator_;
  Model default_model_ = LoadModel(kDefaultModel);
};

constexpr std::array kExperimentMethods = {&Experiments::CompareDetectorSizes,
                                           &Experiments::CompareSourceAndTargetDetectors,
                                           &Experiments::CompareSkips,
                                           &Experiments::CompareTrackers,
                                           &Experiments::EvaluateSegmenterOnTarget,
                                           &Experiments::CompareRefiners,
                                           &Experiments::EvaluateFullPipeline};
static_assert(kExperimentMethods.size() == kExperimentCount);

}  // namespace

void ExperimentOptions::Check() const {
  recipe.Check();
  CheckRange("only", only, 1, kExperimentCount);
  if (!data && budget != "smoke") {
    throw InputError("--budget {} needs --data. Only --budget smoke renders its own", budget);
  }
}

std::vector<ExperimentResult> RunExperiments(const ExperimentOptions& options,
                                             const OutputDirectory& output_directory,
                                             const Context& context) {
  options.Check();
  const Experiments experiments(options, output_directory.GetPath() / "work", context);
  std::vector<ExperimentResult> results;
  for (int number = 1; number <= kExperimentCount; ++number) {
    if (options.only.value_or(number) != number) continue;
    context.notify(fmt::format("Experiment {} of {}.", number, kExperimentCount));
    results.push_back((experiments.*kExperimentMethods.at(number - 1))());
    WriteFileAtomically(
        output_directory.GetStagingPath() / fmt::format("experiment-{}.csv", number),
        FormatExperimentCsv(results.back()));
  }
  WriteFileAtomically(output_directory.GetStagingPath() / "report.html",
                      RenderExperimentsPage(options.budget, results));
  return results;
}

}  // namespace vinea
