find_package(inja REQUIRED)
vinea_add_layer(report
  PUBLIC vinea_adapt vinea_metrics vinea_survey
  PRIVATE vinea_media opencv_imgcodecs opencv_imgproc OpenSSL::Crypto pantor::inja TBB::tbb)

# Every file in templates/ is built into the program, as a {name, text} pair.
file(GLOB templates CONFIGURE_DEPENDS templates/*.html templates/*.css templates/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
set(pairs "")
foreach(path IN LISTS templates)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND pairs "{\"${name}\", R\"template(${text})template\"},\n")
endforeach()
file(CONFIGURE OUTPUT templates.inc CONTENT "@pairs@" @ONLY)
target_include_directories(vinea_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
