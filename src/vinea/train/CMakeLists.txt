vinea_add_layer(train
  PUBLIC vinea_infer vinea_metrics
  PRIVATE vinea_synth opencv_imgcodecs opencv_imgproc TBB::tbb)

add_subdirectory(torch)
