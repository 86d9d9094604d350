# Only the fuzz preset can link this. The others give the linter its compile command.
add_executable(vinea-fuzz EXCLUDE_FROM_ALL formats.cc)
target_link_libraries(vinea-fuzz PRIVATE vinea_dataset vinea_media)

if(VINEA_FUZZ)
  # Of the layers after `dataset`, only the parsers' own files: the rest take far longer to compile.
  set(sources
    sfm/colmap_reader.cc model/model.cc model/program_directory.cc model/safetensors.cc
    dataset/csv_row.cc count/manual_edits.cc survey/name_matching.cc survey/sheet.cc survey/sheet_dates.cc
    survey/sheet_number_parser.cc
    survey/sheet_table.cc survey/stretch_groups.cc survey/workbook.cc)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/vinea/)
  target_sources(vinea-fuzz PRIVATE ${sources})
  pkg_check_modules(ICU_UC REQUIRED IMPORTED_TARGET icu-uc)
  target_link_libraries(vinea-fuzz PRIVATE PkgConfig::ICU_UC pugixml::pugixml)
  target_link_options(vinea-fuzz PRIVATE -fsanitize=fuzzer)
endif()
