vinea_add_layer(track
  PUBLIC vinea_infer vinea_media vinea_sfm
  PRIVATE opencv_imgproc
  TEST vinea_count vinea_synth)
