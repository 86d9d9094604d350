find_package(Eigen3 REQUIRED)
find_package(pugixml REQUIRED)
pkg_check_modules(ICU_UC REQUIRED IMPORTED_TARGET icu-uc)
vinea_add_layer(survey
  PUBLIC vinea_count
  PRIVATE vinea_source_fingerprint Eigen3::Eigen PkgConfig::ICU_UC pugixml::pugixml
          TBB::tbb)
