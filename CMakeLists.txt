cmake_minimum_required(VERSION 4.4)
include(cmake/Environment.cmake)
project(vinea VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_link_options(LINKER:--as-needed)

include(cmake/Dependencies.cmake)

enable_testing()
include(cmake/Layer.cmake)
include(cmake/SourceFingerprint.cmake)
vinea_add_source_fingerprint(vinea_source_fingerprint)

# The launcher builds only the targets that a command needs, so installing first builds the rest.
if(NOT SKBUILD)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
                                COMMAND [[${CMAKE_COMMAND}]] --build [[${PROJECT_BINARY_DIR}]])")
endif()

# Each layer depends only on those before it.
foreach(layer core media dataset metrics synth flow sfm model infer train track count adapt survey
              report baselines server api cli)
  add_subdirectory(src/vinea/${layer})
endforeach()
include(cmake/Install.cmake)

option(VINEA_PYTHON "Build the Python module" ON)
if(VINEA_PYTHON)
  add_subdirectory(python)
endif()
add_subdirectory(benchmarks)
add_subdirectory(fuzz)
