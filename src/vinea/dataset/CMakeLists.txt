find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(ZLIB_NG REQUIRED IMPORTED_TARGET zlib-ng)

vinea_add_layer(dataset
  PUBLIC vinea_core
  PRIVATE vinea_media pugixml::pugixml simdjson::simdjson yaml-cpp::yaml-cpp PkgConfig::LIBARCHIVE
          PkgConfig::ZLIB_NG PkgConfig::FFmpeg opencv_imgcodecs TBB::tbb)
