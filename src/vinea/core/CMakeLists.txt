vinea_add_layer(core
  PUBLIC opencv_core fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE OpenSSL::Crypto TBB::tbb)
target_compile_definitions(vinea_core PRIVATE VINEA_VERSION="${PROJECT_VERSION}")
