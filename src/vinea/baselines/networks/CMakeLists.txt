vinea_add_layer(paper_networks
  PUBLIC vinea_train
  PRIVATE vinea_onnx_schema opencv_imgproc TBB::tbb
  TEST onnxruntime::onnxruntime)
