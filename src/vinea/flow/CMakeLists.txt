vinea_add_layer(flow
  PUBLIC vinea_core vinea_media
  PRIVATE opencv_calib3d opencv_features2d opencv_imgproc opencv_video
  TEST vinea_synth)
