cmake_minimum_required(VERSION 3.25)
project(extend_circlet LANGUAGES CXX)

if(NOT TARGET circlet)
  add_subdirectory(../.. circlet)
endif()

add_executable(extend extend.cpp)
target_link_libraries(extend PRIVATE circlet)
