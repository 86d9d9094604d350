vinea_add_layer(count
  PUBLIC vinea_infer vinea_synth vinea_track
  PRIVATE opencv_imgcodecs opencv_imgproc TBB::tbb)
