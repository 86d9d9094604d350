vinea_add_layer(paper_torch
  PUBLIC vinea_paper_networks vinea_torch
  PRIVATE ${TORCH_CPU_LIBRARY} ${C10_LIBRARY} TBB::tbb
  TEST vinea_synth opencv_imgproc)
target_compile_options(vinea_paper_torch PRIVATE -fopenmp-simd)
target_include_directories(vinea_paper_torch SYSTEM PRIVATE ${TORCH_API_DIRECTORY})
target_precompile_headers(vinea_paper_torch REUSE_FROM vinea_torch)

# The paper's losses and the embedding's loop are part of the training module.
target_sources(vinea_trainer PRIVATE module/entry.cc)
target_link_libraries(vinea_trainer PRIVATE vinea_paper_torch)
