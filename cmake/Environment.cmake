# Read before project(), so that the launcher, pip and the conda recipe all build the same code.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a release build")

# pip builds with the environment that its Python comes from, whether or not that is activated.
if(SKBUILD)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.base_prefix, end='')"
                  OUTPUT_VARIABLE environment)
  list(PREPEND CMAKE_PREFIX_PATH ${environment})
  # Unless the user chose one, CXX is a bare name by now.
  if(NOT IS_ABSOLUTE "$ENV{CXX}" AND EXISTS ${environment}/bin/g++)
    set(ENV{CC} ${environment}/bin/gcc)
    set(ENV{CXX} ${environment}/bin/g++)
  endif()
endif()
