# The kernels' checks as two Node programs, one for each instruction set.
add_library(kernel_checks OBJECT main.cpp ../layer_checks.cpp ../span_checks.cpp
  ${PROJECT_SOURCE_DIR}/core/support/error.cpp)
target_link_libraries(kernel_checks PUBLIC circlet_headers)

foreach(kernels IN ITEMS kernels kernels_relaxed)
  add_executable(check_${kernels})
  target_link_libraries(check_${kernels} PRIVATE kernel_checks circlet_${kernels})
  target_link_options(check_${kernels} PRIVATE -sALLOW_MEMORY_GROWTH -sEXIT_RUNTIME -sENVIRONMENT=node)
  set_target_properties(check_${kernels} PROPERTIES SUFFIX .cjs)
endforeach()
