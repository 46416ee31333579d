# libFuzzer programs, which scripts/fuzz runs. Coverage is of the core alone: in the kernels' loops it
# would cost much and tell little.
target_compile_options(circlet_core PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)

set(harness attempt.cpp exercise.cpp graph_mutations.cpp table_mutations.cpp)
list(TRANSFORM harness PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(fuzz_harness OBJECT ${harness})
target_link_libraries(fuzz_harness PUBLIC circlet_core)
target_include_directories(fuzz_harness PUBLIC ..)
compile_by_folder(fuzz_harness)

add_executable(fuzz_seeds seeds.cpp ../onnx/script.cpp)
target_link_libraries(fuzz_seeds PRIVATE test_harness circlet GTest::gmock)
target_precompile_headers(fuzz_seeds REUSE_FROM test_harness)
set_target_properties(fuzz_seeds PROPERTIES RUNTIME_OUTPUT_DIRECTORY ..)
add_custom_target(fuzzers DEPENDS fuzz_seeds)

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_harness test_harness circlet)
  target_precompile_headers(${name} REUSE_FROM test_harness)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
