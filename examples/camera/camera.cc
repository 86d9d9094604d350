// Feeds a camera's frames to the online tracker, and prints each bunch as it is counted.

#include <vinea/api/vinea.h>

#include <cstdio>
#include <opencv2/videoio.hpp>

int main(int argc, char** argv) try {
  cv::VideoCapture camera;
  if (argc != 2 || !camera.open(argv[1])) {
    std::fputs("Give a camera that can be opened, such as /dev/video0, or a video file.\n", stderr);
    return 2;
  }
  vinea::api::Tracker tracker;
  for (cv::Mat frame; camera.read(frame);) {
    const double time_s = camera.get(cv::CAP_PROP_POS_MSEC) / 1000;
    const int previous_count = tracker.Count();
    for (const auto& bunch :
         tracker.Add({frame.data, frame.cols, frame.rows, frame.step}, time_s)) {
      if (bunch.id <= previous_count) continue;
      std::printf("%.1f s: bunch %d at %.0f, %.0f\n", time_s, bunch.id, bunch.left, bunch.top);
    }
  }
  std::printf("%d bunches\n", tracker.Count());
} catch (const vinea::api::InputError& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
