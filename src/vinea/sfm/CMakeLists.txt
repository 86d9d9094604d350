find_package(Ceres REQUIRED)

vinea_add_layer(sfm
  PUBLIC vinea_flow
  PRIVATE Ceres::ceres opencv_calib3d opencv_features2d opencv_imgcodecs opencv_imgproc opencv_video vinea_dataset
  TEST vinea_synth)
target_compile_options(vinea_sfm PRIVATE -fopenmp-simd)
