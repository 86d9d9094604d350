// Binds the public C++ interface as the private module vinea._core. Paths, messages and tasks are
// passed as bytes, since a file name need not be UTF-8.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <bit>
#include <cstring>
#include <limits>
#include <span>

#include "vinea/api/vinea.h"

namespace {

namespace api = vinea::api;
namespace nb = nanobind;
namespace fs = std::filesystem;

using Frame = nb::ndarray<const uint8_t, nb::shape<-1, -1, 3>, nb::device::cpu>;
using MaskArray = nb::ndarray<bool, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// Set by one thread and read by others, which need not wait for the GIL to do so.
struct Flag {
  std::atomic<bool> set = false;
};

template <typename Function>
auto CallWithoutGil(const Function& function) {
  const nb::gil_scoped_release released;
  return function();
}

nb::bytes ConvertToBytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
std::string ConvertToString(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::list ConvertToBytesList(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(ConvertToBytes(text));
  return list;
}

api::Image MakeImageView(const Frame& frame) {
  return {frame.data(), static_cast<int>(frame.shape(1)), static_cast<int>(frame.shape(0)),
          frame.shape(0) > 1 ? static_cast<size_t>(frame.stride(0)) : 0};
}

// Records are passed as raw bytes, which NumPy reads as a structured array.
template <typename Record>
nb::bytes PackRecords(const std::vector<Record>& records) {
  return nb::bytes(records.data(), std::span(records).size_bytes());
}

template <typename Record>
std::vector<Record> UnpackRecords(const nb::bytes& bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  if (!records.empty()) std::memcpy(records.data(), bytes.data(), std::span(records).size_bytes());
  return records;
}

struct BoxRecord {
  float left, top, right, bottom, score;
  int category, id;
};

// The sizes of the dtypes in frames.py and results.py.
static_assert(sizeof(BoxRecord) == 28 && sizeof(api::Position) == 96 &&
              sizeof(api::TrackBox) == 40);

// Returns the box records, and the runs of each mask.
nb::tuple PackBunches(const std::vector<api::Bunch>& bunches) {
  std::vector<BoxRecord> boxes;
  boxes.reserve(bunches.size());
  nb::list masks;
  for (const api::Bunch& bunch : bunches) {
    boxes.push_back(
        {bunch.left, bunch.top, bunch.right, bunch.bottom, bunch.score, bunch.category, bunch.id});
    masks.append(bunch.mask ? PackRecords(bunch.mask->runs) : nb::bytes(""));
  }
  return nb::make_tuple(PackRecords(boxes), masks);
}

// An unknown position is NaN.
nb::bytes PackPositions(const std::vector<api::Bunch>& bunches) {
  api::Position unknown;
  unknown.xyz.fill(std::numeric_limits<double>::quiet_NaN());
  unknown.covariance.fill(unknown.xyz[0]);
  std::vector<api::Position> positions;
  positions.reserve(bunches.size());
  for (const api::Bunch& bunch : bunches) positions.push_back(bunch.position.value_or(unknown));
  return PackRecords(positions);
}

std::vector<api::Bunch> UnpackBunches(const nb::bytes& records) {
  std::vector<api::Bunch> bunches;
  for (const BoxRecord& box : UnpackRecords<BoxRecord>(records)) {
    bunches.push_back({box.left, box.top, box.right, box.bottom, box.score, box.category});
  }
  return bunches;
}

// The keys are the column names of bunches.csv.
nb::dict ConvertToDict(const api::CountedBunch& bunch) {
  nb::dict record;
  const auto set_components = [&](const std::array<const char*, 3>& keys, const auto& vector) {
    for (size_t i = 0; i < keys.size(); ++i) {
      record[keys[i]] = vector ? nb::cast((*vector)[i]) : nb::none();
    }
  };
  record["id"] = bunch.id;
  record["class"] = bunch.class_name;
  record["score"] = bunch.score;
  record["probability"] = bunch.probability;
  record["first_frame"] = bunch.first_frame;
  record["last_frame"] = bunch.last_frame;
  record["first_time_s"] = bunch.first_time_s;
  record["last_time_s"] = bunch.last_time_s;
  set_components({"along", "depth", "up"}, bunch.position);
  record["area_px"] = bunch.area_px;
  record["along_m"] = bunch.along_m;
  record["length_cm"] = bunch.length_cm;
  record["width_cm"] = bunch.width_cm;
  set_components({"lab_l", "lab_a", "lab_b"}, bunch.color_lab);
  return record;
}

// Returns None if the command has no typed result.
nb::object PackTypedResult(const api::Result& result) {
  nb::list items;
  if (const auto& count = result.count) {
    for (const api::CountedBunch& bunch : count->bunches) items.append(ConvertToDict(bunch));
    return nb::make_tuple(ConvertToBytes(count->summary_json), items, PackRecords(count->tracks));
  }
  if (const auto& detections = result.detections) {
    for (const api::ImageDetections& image : detections->images) {
      items.append(nb::make_tuple(ConvertToBytes(image.name),
                                  nb::make_tuple(image.height, image.width),
                                  PackBunches(image.bunches)));
    }
    return nb::make_tuple(detections->classes, items, detections->has_masks);
  }
  return nb::none();
}

nb::tuple RunCommand(const std::string& command, const std::vector<nb::bytes>& encoded_arguments,
                     const nb::callable& log, bool log_is_terminal, const Flag& stop,
                     const std::optional<nb::callable>& cluster,
                     const std::optional<nb::callable>& detect,
                     const std::vector<std::string>& classes, bool write_files) {
  std::vector<std::string> arguments;
  arguments.reserve(encoded_arguments.size());
  for (const nb::bytes& argument : encoded_arguments)
    arguments.push_back(ConvertToString(argument));
  api::Hooks hooks{.log_is_terminal = log_is_terminal,
                   .stop = [&] { return stop.set.load(); },
                   .write_files = write_files};
  hooks.log = [&](std::string_view text) {
    const nb::gil_scoped_acquire acquired;
    log(ConvertToBytes(text));
  };
  if (cluster) {
    hooks.cluster = [&](const std::vector<std::string>& tasks, const auto& on_result) {
      const nb::gil_scoped_acquire acquired;
      for (const nb::handle pair : (*cluster)(ConvertToBytesList(tasks))) {
        const auto index = nb::cast<size_t>(pair[0]);
        const std::string task_result = ConvertToString(nb::cast<nb::bytes>(pair[1]));
        CallWithoutGil([&] { on_result(index, task_result); });
      }
    };
  }
  if (detect) {
    const auto detect_image = [&](const api::Image& image) {
      const nb::gil_scoped_acquire acquired;
      // Copied, since the callable may keep or modify its frame.
      const nb::bytearray pixels(image.bgr, size_t{3} * image.width * image.height);
      return UnpackBunches(nb::cast<nb::bytes>((*detect)(pixels, image.height, image.width)));
    };
    hooks.detector = {detect_image, classes};
  }
  const api::Result result = CallWithoutGil([&] { return api::Run(command, arguments, hooks); });
  return nb::make_tuple(ConvertToBytes(result.folder.native()), ConvertToBytes(result.text),
                        ConvertToBytesList(result.warnings), result.complete,
                        PackTypedResult(result));
}

void TranslateException(const std::exception_ptr& exception, void* input_error) {
  const auto set_python_error = [](PyObject* type, const char* message) {
    PyErr_SetObject(type, nb::steal(PyUnicode_DecodeFSDefault(message)).ptr());
  };
  try {
    std::rethrow_exception(exception);
  } catch (const api::InputError& error) {
    set_python_error(static_cast<PyObject*>(input_error), error.what());
  } catch (const std::system_error& error) {
    set_python_error(PyExc_OSError, error.what());
  }
}

void BindFrameApi(nb::module_& module) {
  using GilReleaseGuard = nb::call_guard<nb::gil_scoped_release>;
  const auto frame_argument = nb::arg("frame").noconvert();

  nb::class_<api::Detector>(module, "Detector")
      .def(
          "__init__",
          [](api::Detector* self, const std::optional<fs::path>& model,
             std::optional<float> min_score, std::optional<float> input_px,
             bool masks) { new (self) api::Detector({model, min_score, input_px, masks}); },
          nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(), GilReleaseGuard())
      .def("classes", &api::Detector::Classes)
      .def(
          "detect",
          [](const api::Detector& self, const Frame& frame) {
            return PackBunches(CallWithoutGil([&] { return self.Detect(MakeImageView(frame)); }));
          },
          frame_argument);

  nb::class_<api::Tracker>(module, "Tracker")
      .def(
          "__init__",
          [](api::Tracker* self, const std::optional<fs::path>& model,
             std::optional<float> min_score, std::optional<double> detect_hz,
             std::optional<bool> rows_behind, bool given_boxes, bool masks, bool tentative,
             const std::optional<std::array<double, 4>>& fx_fy_cx_cy) {
            api::TrackerOptions options{model,       min_score, detect_hz, rows_behind,
                                        given_boxes, masks,     tentative};
            if (fx_fy_cx_cy) options.intrinsics = std::bit_cast<api::Intrinsics>(*fx_fy_cx_cy);
            new (self) api::Tracker(options);
          },
          nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(),
          nb::arg(), nb::arg(), nb::arg().none(), GilReleaseGuard())
      .def("count", &api::Tracker::Count)
      .def(
          "add",
          [](api::Tracker& self, const Frame& frame, double time_s,
             const std::optional<nb::bytes>& records,
             const std::optional<std::array<double, 12>>& rotation_and_translation) {
            const auto boxes = records ? std::optional(UnpackBunches(*records)) : std::nullopt;
            std::optional<api::Pose> pose;
            if (rotation_and_translation)
              pose = std::bit_cast<api::Pose>(*rotation_and_translation);
            const auto bunches =
                CallWithoutGil([&] { return self.Add(MakeImageView(frame), time_s, boxes, pose); });
            return nb::make_tuple(PackBunches(bunches), PackPositions(bunches));
          },
          frame_argument, nb::arg("time_s"), nb::arg("boxes").none(), nb::arg("pose").none());

  module.def(
      "decode_mask",
      [](const nb::bytes& runs, const MaskArray& pixels) {
        const api::Mask mask{static_cast<int>(pixels.shape(1)), static_cast<int>(pixels.shape(0)),
                             UnpackRecords<uint32_t>(runs)};
        mask.Decode(reinterpret_cast<uint8_t*>(pixels.data()));
      },
      nb::arg(), nb::arg().noconvert());
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro's own.
  PyObject* input_error = PyErr_NewExceptionWithDoc(
      "vinea.InputError", "A bad option, file or frame, with the command line's message.",
      PyExc_ValueError, nullptr);
  module.attr("InputError") = nb::handle(input_error);
  nb::register_exception_translator(TranslateException, input_error);

  nb::class_<Flag>(module, "Flag")
      .def(nb::init())
      .def("set", [](Flag& flag) { flag.set = true; })
      .def("is_set", [](const Flag& flag) { return flag.set.load(); });

  module.def("version", api::Version);
  module.def("describe", api::Describe);
  module.def("run", RunCommand, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("answer", [](const nb::bytes& task, const fs::path& scratch) {
    return ConvertToBytes(
        CallWithoutGil([&, bytes = ConvertToString(task)] { return api::Answer(bytes, scratch); }));
  });
  BindFrameApi(module);
}
