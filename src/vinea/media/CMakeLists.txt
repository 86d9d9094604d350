pkg_check_modules(FFmpeg REQUIRED IMPORTED_TARGET GLOBAL libavformat libavcodec libswscale libavutil)
vinea_add_layer(media
  PUBLIC vinea_core opencv_imgproc
  PRIVATE opencv_imgcodecs PkgConfig::FFmpeg TBB::tbb)

# The tests make their inputs with FFmpeg's own program.
find_program(VINEA_FFMPEG ffmpeg REQUIRED)
target_compile_definitions(vinea_media_test PRIVATE VINEA_FFMPEG="${VINEA_FFMPEG}")
