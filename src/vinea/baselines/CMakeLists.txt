find_package(onnxruntime REQUIRED)
add_subdirectory(networks)
add_subdirectory(torch)

vinea_add_layer(baselines
  PUBLIC vinea_adapt vinea_paper_networks vinea_report
  PRIVATE vinea_source_fingerprint TBB::tbb)
add_dependencies(vinea_baselines_test vinea_trainer)
