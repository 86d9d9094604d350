find_package(CURL REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(yaml-cpp REQUIRED)

# ONNX's own library registers its schema with protobuf, as Python's `onnx` does too, and the second
# to do so aborts the process. Code that is generated from the schema's file registers nothing.
set(schema ${PROJECT_BINARY_DIR}/onnx_schema)
cmake_path(GET VINEA_ONNX_SCHEMA PARENT_PATH schema_directory)
file(MAKE_DIRECTORY ${schema})
add_custom_command(OUTPUT ${schema}/onnx-ml.pb.cc ${schema}/onnx-ml.pb.h
  COMMAND protobuf::protoc --proto_path=${schema_directory} --cpp_out=lite:${schema} onnx-ml.proto
  DEPENDS ${VINEA_ONNX_SCHEMA} protobuf::protoc)
add_library(vinea_onnx_schema STATIC ${schema}/onnx-ml.pb.cc)
target_include_directories(vinea_onnx_schema SYSTEM PUBLIC ${schema})
target_link_libraries(vinea_onnx_schema PUBLIC protobuf::libprotobuf)

vinea_add_layer(model
  PUBLIC vinea_core vinea_dataset
  PRIVATE CURL::libcurl vinea_onnx_schema yaml-cpp::yaml-cpp ${CMAKE_DL_LIBS})

# Programs find the bundled models and recipes in ../share/vinea from their own directory.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/vinea)
foreach(directory models recipes)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${directory} ${PROJECT_BINARY_DIR}/share/vinea/${directory} SYMBOLIC)
endforeach()
