find_package(GTest REQUIRED)
find_package(ZLIB REQUIRED)

# Shared by the test programs: models from text, running them, comparing tensors.
file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(test_harness STATIC ${harness_sources})
target_link_libraries(test_harness PUBLIC circlet_core GTest::gtest)
target_include_directories(test_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(test_harness PUBLIC -O0 "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(test_harness PRIVATE
  <algorithm> <cmath> <filesystem> <format> <functional> <list> <map> <numeric> <ranges> <variant>
  <flatbuffers/flatbuffers.h> <gmock/gmock.h> <gtest/gtest.h>)

# One program a folder: tests/ops/*.cpp makes ops_tests.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_harness circlet GTest::gmock GTest::gtest_main ZLIB::ZLIB)
  target_precompile_headers(${folder}_tests REUSE_FROM test_harness)
  compile_by_folder(${folder}_tests)
endforeach()

if(CIRCLET_FUZZERS)
  add_subdirectory(fuzz)
endif()
