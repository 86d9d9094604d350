find_package(Threads REQUIRED)
vinea_add_layer(server
  PUBLIC vinea_report
  PRIVATE OpenSSL::Crypto Threads::Threads)

# The header alone: its CMake package would link TLS, which the server does not use.
target_include_directories(vinea_server SYSTEM PRIVATE ${VINEA_HTTPLIB_DIRECTORY})
# Its time is spent in system calls, and it compiles several times faster unoptimized.
set_source_files_properties(http_server.cc PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE"
                            SKIP_PRECOMPILE_HEADERS ON)
