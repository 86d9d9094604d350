#include "vinea/sfm/camera.h"

#include <gtest/gtest.h>

#include <opencv2/calib3d.hpp>
#include <vector>

namespace vinea {
namespace {

TEST(Camera, ProjectionMatchesOpenCvAndRoundTrips) {
  cv::RNG rng(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Camera camera{
        {1280, 720}, rng.uniform(600.0, 900.0), {rng.uniform(-0.1, 0.2), rng.uniform(-0.1, 0.1)}};
    const cv::Vec3d point(rng.uniform(-0.7, 0.7), rng.uniform(-0.4, 0.4), 1);
    std::vector<cv::Point2d> expected;
    cv::projectPoints(std::vector{point}, cv::Vec3d(), cv::Vec3d(),
                      cv::Matx33d(camera.focal_px, 0, 640, 0, camera.focal_px, 360, 0, 0, 1),
                      cv::Vec4d(camera.radial[0], camera.radial[1], 0, 0), expected);
    EXPECT_LT(cv::norm(camera.Project(point * 3) - expected[0]), 1e-9);
    EXPECT_LT(cv::norm(camera.Unproject(expected[0]) - point), 1e-9);
  }
}

TEST(Camera, DistortionIsMonotonicOutsideTheImage) {
  const Camera camera{{1280, 720}, 1200, {0.22, -0.43}};
  for (int tenths = 6; tenths < 50; ++tenths) {
    const cv::Vec3d point(tenths / 10.0, 0, 1);
    EXPECT_GT(camera.Project(point).x, 1280);
    EXPECT_LT(cv::norm(camera.Unproject(camera.Project(point)) - point), 1e-4);
  }
}

TEST(TriangulatePoint, RecoversGroundTruthPoint) {
  const cv::Vec3d point(1000.5, 0, 2);
  std::vector<Ray> rays;
  for (const double x : {1000.5, 1000.0, 1001.0}) {
    rays.push_back({{x, 0, 0}, cv::normalize(point - cv::Vec3d(x, 0, 0))});
  }
  const Triangulation result = TriangulatePoint(rays).value_or(Triangulation());
  EXPECT_LT(cv::norm(result.point - point), 1e-9);
  EXPECT_NEAR(result.parallax_rad, 2 * std::atan(0.25), 1e-9);
  EXPECT_NEAR(result.error_rad, 0, 1e-9);
}

TEST(TriangulatePoint, ReturnsNulloptForDegenerateOrDivergentRays) {
  const Ray ahead{{0, 0, 0}, {0, 0, 1}};
  EXPECT_FALSE(TriangulatePoint(std::vector{ahead}));
  EXPECT_FALSE(TriangulatePoint(std::vector{ahead, Ray{{1, 0, 0}, {0, 0, 1}}}));
  EXPECT_FALSE(TriangulatePoint(std::vector{ahead, Ray{{1, 0, 0}, {0.6, 0, 0.8}}}));
  EXPECT_FALSE(TriangulatePoint(std::vector{ahead, Ray{{0, 0, 0}, {0.6, 0, 0.8}}}));
}

}  // namespace
}  // namespace vinea
