vinea_add_layer(synth
  PUBLIC vinea_core
  PRIVATE opencv_imgproc
  TEST opencv_video
  PCH <algorithm> <opencv2/imgproc.hpp>)
# The per-pixel loops are made of small vector operations, which -O2 leaves rolled up.
target_compile_options(vinea_synth PRIVATE $<$<CONFIG:Release>:-O3> -fno-math-errno)
