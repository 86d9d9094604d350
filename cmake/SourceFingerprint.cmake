# Generates the definition of GetSourceFingerprint() from a hash of the sources. Unlike a linker's
# build id, it covers the training module too, and is equal on cluster workers that were built in
# different directories.
#
# Included, this file defines vinea_add_source_fingerprint(). The build then runs it as a script:
#   cmake -DSOURCE_DIR=... -DOUTPUT_FILE=... -P SourceFingerprint.cmake

function(vinea_list_fingerprinted_files source_dir result)
  file(GLOB_RECURSE sources ${ARGN} ${source_dir}/src/*)
  file(GLOB settings ${ARGN} ${source_dir}/CMakeLists.txt ${source_dir}/cmake/*.cmake
                             ${source_dir}/environment.yml)
  list(FILTER sources INCLUDE REGEX "/[^./][^/]*\\.(cc|h|txt|html|css|js)$")
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
  set(${result} ${sources} ${settings} PARENT_SCOPE)
endfunction()

function(vinea_add_source_fingerprint target)
  vinea_list_fingerprinted_files(${PROJECT_SOURCE_DIR} files CONFIGURE_DEPENDS)
  set(output_file ${CMAKE_CURRENT_BINARY_DIR}/source_fingerprint.cc)
  add_custom_command(OUTPUT ${output_file} DEPENDS ${files} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DOUTPUT_FILE=${output_file}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  add_library(${target} STATIC ${output_file})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  vinea_list_fingerprinted_files(${SOURCE_DIR} files)
  set(file_hashes "")
  foreach(path IN LISTS files)
    file(SHA256 ${path} file_hash)
    string(APPEND file_hashes ${file_hash})
  endforeach()
  string(SHA256 fingerprint "${file_hashes}")
  file(WRITE ${OUTPUT_FILE}
    "#include \"vinea/core/source_fingerprint.h\"\n"
    "const char* vinea::GetSourceFingerprint() { return \"${fingerprint}\"; }\n")
endif()
