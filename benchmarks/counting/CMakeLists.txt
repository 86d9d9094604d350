vinea_add_layer(counting_benchmark
  PUBLIC vinea_metrics vinea_synth vinea_track
  PRIVATE vinea_infer opencv_imgproc TBB::tbb)
target_include_directories(vinea_counting_benchmark PUBLIC ${PROJECT_SOURCE_DIR})

add_executable(vinea-counting-benchmark main.cc)
target_link_libraries(vinea-counting-benchmark PRIVATE vinea_counting_benchmark)
vinea_set_warnings(vinea-counting-benchmark)
