include(GoogleTest)

add_custom_target(vinea_tests)

function(vinea_set_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Werror
                                           -Wno-missing-field-initializers)
endfunction()

# Makes the target `name`, whose precompiled header other targets reuse. The other arguments are
# added to the headers that most files include.
function(vinea_add_precompiled_header name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(${name} PRIVATE opencv_core fmt::fmt)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_precompile_headers(${name} PRIVATE <vinea/core/extern_templates.h>
    <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric>
    <optional> <ranges> <set> <span> <string> <vector> <fmt/format.h> <fmt/ranges.h>
    <opencv2/core.hpp> <opencv2/imgproc.hpp> ${ARGN})
endfunction()

# Test bodies are not hot, and compile several times faster unoptimized.
set(VINEA_TEST_OPTIONS -O0 -U_FORTIFY_SOURCE -fPIC)
vinea_add_precompiled_header(vinea_pch)
vinea_add_precompiled_header(vinea_test_pch <gmock/gmock.h> <gtest/gtest.h>)
target_compile_options(vinea_test_pch PRIVATE ${VINEA_TEST_OPTIONS})
target_link_libraries(vinea_test_pch PRIVATE GTest::gmock)

# The path is in one file, so that ccache shares the tests' objects between checkouts.
file(CONFIGURE OUTPUT source_directory.cc CONTENT [[
namespace vinea { const char* GetSourceDirectory() { return "@PROJECT_SOURCE_DIR@"; } }
]] @ONLY)
add_library(vinea_testing STATIC EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/source_directory.cc)

# Makes the library vinea_<name> from the current directory, and the program vinea_<name>_test from
# the directory's *_test.cc files. A library with other compiler options or headers than the rest
# lists the contents of its own precompiled header after PCH.
function(vinea_add_layer name)
  cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE;TEST;PCH" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cc *.h)
  file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
  list(FILTER sources EXCLUDE REGEX "(_test|/main)\\.cc$")

  add_library(vinea_${name} STATIC ${sources})
  set_target_properties(vinea_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(vinea_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(vinea_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(arg_PCH)
    target_precompile_headers(vinea_${name} PRIVATE <vinea/core/extern_templates.h> ${arg_PCH})
  else()
    target_precompile_headers(vinea_${name} REUSE_FROM vinea_pch)
  endif()
  vinea_set_warnings(vinea_${name})

  if(tests)
    add_executable(vinea_${name}_test EXCLUDE_FROM_ALL ${tests})
    target_link_libraries(vinea_${name}_test PRIVATE vinea_${name} ${arg_PRIVATE} ${arg_TEST}
                                                     vinea_testing GTest::gmock_main)
    target_compile_options(vinea_${name}_test PRIVATE ${VINEA_TEST_OPTIONS})
    target_precompile_headers(vinea_${name}_test REUSE_FROM vinea_test_pch)
    vinea_set_warnings(vinea_${name}_test)
    gtest_discover_tests(vinea_${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
    add_dependencies(vinea_tests vinea_${name}_test)
  endif()
endfunction()
