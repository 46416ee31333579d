# The kernels' checks as two ES modules, one for each instruction set. ../engines.test.js runs them.
add_library(kernel_checks OBJECT main.cpp ../array_checks.cpp ../layer_checks.cpp ../span_checks.cpp
  ${PROJECT_SOURCE_DIR}/core/support/error.cpp)
target_link_libraries(kernel_checks PUBLIC circlet_headers)

foreach(kernels IN ITEMS kernels kernels_relaxed)
  add_executable(check_${kernels})
  target_link_libraries(check_${kernels} PRIVATE kernel_checks circlet_${kernels})
  target_link_options(check_${kernels} PRIVATE -O1 -sALLOW_MEMORY_GROWTH -sSINGLE_FILE -sENVIRONMENT=web
    -sASSERTIONS=0)
  set_target_properties(check_${kernels} PROPERTIES SUFFIX .mjs)
endforeach()
