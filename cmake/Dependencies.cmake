# Finds the libraries that several layers use. It looks for the other large ones too, so that a
# build outside the environment ends with one message that names all that it lacks.
set(missing "")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  list(APPEND missing "GCC 16")
endif()
foreach(package Ceres CLI11 fmt GTest inja nlohmann_json onnxruntime OpenCV OpenSSL PkgConfig
                pugixml simdjson TBB yaml-cpp)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()
foreach(library archive avformat protobuf torch_cpu z-ng)
  find_library(VINEA_FOUND_${library} ${library})
  if(NOT VINEA_FOUND_${library})
    list(APPEND missing lib${library})
  endif()
endforeach()
find_path(VINEA_HTTPLIB_DIRECTORY httplib.h)
if(NOT VINEA_HTTPLIB_DIRECTORY)
  list(APPEND missing cpp-httplib)
endif()
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib/python3*/site-packages/onnx OUTPUT_VARIABLE patterns)
file(GLOB directories ${patterns} "")
find_file(VINEA_ONNX_SCHEMA onnx-ml.proto PATHS ${directories})
if(NOT VINEA_ONNX_SCHEMA)
  list(APPEND missing onnx)
endif()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR
    "vinea cannot be built here. Missing: ${missing}.\n"
    "All of them are in the environment.yml of vinea's repository. Make that environment, and "
    "install vinea inside it:\n"
    "  conda env create --file environment.yml\n"
    "  conda activate vinea\n")
endif()
