vinea_add_layer(adapt
  PUBLIC vinea_count vinea_metrics vinea_train
  PRIVATE vinea_source_fingerprint opencv_imgproc opencv_ximgproc TBB::tbb)
