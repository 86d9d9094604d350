# The library finds the training module beside it, and the models and recipes in ../share/vinea.
include(CMakePackageConfigHelpers)

# One search path serves the build directory and the installation. To swap one for another, CMake
# would pad the first with empty entries, and those load libraries from the working directory.
set_target_properties(vinea vinea_library vinea_trainer PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS vinea vinea_trainer RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS vinea_library EXPORT vinea LIBRARY DESTINATION lib
        FILE_SET HEADERS DESTINATION include)
install(DIRECTORY models recipes DESTINATION share/vinea)

install(EXPORT vinea NAMESPACE vinea:: FILE vineaConfig.cmake DESTINATION lib/cmake/vinea)
write_basic_package_version_file(vineaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/vineaConfigVersion.cmake DESTINATION lib/cmake/vinea)
