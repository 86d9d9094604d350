find_package(CLI11 REQUIRED)
vinea_add_layer(cli
  PUBLIC vinea_core vinea_baselines vinea_media
  PRIVATE vinea_server CLI11::CLI11)

# Evaluating a sequence takes less time than loading the libraries of the other commands, so the
# launcher runs this program, which has only `eval`, for it.
add_executable(vinea-eval main.cc eval.cc)
target_link_libraries(vinea-eval PRIVATE vinea_cli)
vinea_set_warnings(vinea-eval)

# Parsing is not hot, and CLI11 compiles in half the time unoptimised.
set_source_files_properties(parser.cc PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE"
                            SKIP_PRECOMPILE_HEADERS ON)
