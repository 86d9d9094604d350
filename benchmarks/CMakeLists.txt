add_executable(vinea-vineyard EXCLUDE_FROM_ALL vineyard.cc)
target_link_libraries(vinea-vineyard PRIVATE vinea_baselines)
vinea_set_warnings(vinea-vineyard)

add_subdirectory(counting EXCLUDE_FROM_ALL)

add_executable(vinea-calls EXCLUDE_FROM_ALL calls.cc)
target_link_libraries(vinea-calls PRIVATE vinea::vinea)
vinea_set_warnings(vinea-calls)

# They take too long to run as tests, but must go on compiling.
add_dependencies(vinea_tests vinea-calls vinea-vineyard vinea-counting-benchmark)
