# libvinea.so holds all the layers. The command line, Python and other programs call it.
add_library(vinea_library SHARED conversions.cc frames.cc paper_architectures.cc typed_calls.cc)
add_library(vinea::vinea ALIAS vinea_library)
set_target_properties(vinea_library PROPERTIES OUTPUT_NAME vinea EXPORT_NAME vinea
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_sources(vinea_library PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/src
                                    FILES vinea.h)
target_compile_features(vinea_library PUBLIC cxx_std_17)
# Nothing refers to a command's file, since it registers itself, so the whole archive is linked.
target_link_libraries(vinea_library PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,vinea_cli> TBB::tbb)
target_link_options(vinea_library PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_precompile_headers(vinea_library REUSE_FROM vinea_pch)
vinea_set_warnings(vinea_library)

add_executable(vinea ../cli/main.cc)
target_link_libraries(vinea PRIVATE vinea_library opencv_core)
vinea_set_warnings(vinea)

add_executable(vinea_api_test EXCLUDE_FROM_ALL vinea_test.cc)
target_link_libraries(vinea_api_test PRIVATE vinea_library vinea_count vinea_synth GTest::gmock_main)
target_compile_options(vinea_api_test PRIVATE ${VINEA_TEST_OPTIONS})
target_precompile_headers(vinea_api_test REUSE_FROM vinea_test_pch)
vinea_set_warnings(vinea_api_test)
gtest_discover_tests(vinea_api_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
add_dependencies(vinea_tests vinea_api_test)
