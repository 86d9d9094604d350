find_package(onnxruntime REQUIRED)

vinea_add_layer(infer
  PUBLIC vinea_media vinea_model
  PRIVATE onnxruntime::onnxruntime opencv_imgproc opencv_ximgproc TBB::tbb
  TEST vinea_metrics vinea_synth)
