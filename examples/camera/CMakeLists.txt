cmake_minimum_required(VERSION 4.4)
project(camera LANGUAGES CXX)

find_package(vinea 0.1 REQUIRED)
find_package(OpenCV REQUIRED COMPONENTS videoio)

add_executable(camera camera.cc)
target_link_libraries(camera PRIVATE vinea::vinea opencv_videoio)
