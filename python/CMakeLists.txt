find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module
                                             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The build directory gets a whole package, of links to the sources, the bindings and the stub.
set(package ${CMAKE_CURRENT_BINARY_DIR}/vinea)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS vinea/*.py vinea/*.pyi vinea/py.typed)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

# STABLE_ABI takes effect only when scripts/build-wheel asks for Development.SABIModule.
nanobind_add_module(vinea_bindings STABLE_ABI NB_DOMAIN vinea NB_SUPPRESS_WARNINGS bindings.cc)
target_link_libraries(vinea_bindings PRIVATE vinea::vinea)
vinea_set_warnings(vinea_bindings)
# The library is built in bin. It is installed in lib, and this in lib/python3.N/site-packages/vinea.
# cmake/Install.cmake says why one search path holds both.
set_target_properties(vinea_bindings PROPERTIES OUTPUT_NAME _core
                      LIBRARY_OUTPUT_DIRECTORY ${package} BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN/../../bin;$ORIGIN/../../..")

add_custom_command(OUTPUT ${package}/commands.pyi
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR} ${Python_EXECUTABLE} -B -P
          ${CMAKE_CURRENT_SOURCE_DIR}/write_stub.py ${package}/commands.pyi
  DEPENDS vinea_bindings vinea_library write_stub.py ${sources})
add_custom_target(vinea_python ALL DEPENDS ${package}/commands.pyi)

if(SKBUILD)
  set(site ${SKBUILD_PLATLIB_DIR})
else()
  set(site lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages)
endif()
install(TARGETS vinea_bindings LIBRARY DESTINATION ${site}/vinea)
install(FILES ${sources} ${package}/commands.pyi DESTINATION ${site}/vinea)
