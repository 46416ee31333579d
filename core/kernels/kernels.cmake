# The kernels are the only code that differs between the baseline and the relaxed SIMD engine.
file(GLOB kernel_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)

function(add_kernels name)
  add_library(${name} STATIC ${kernel_sources})
  target_link_libraries(${name} PUBLIC circlet_headers)
  target_compile_options(${name} PRIVATE -O3 ${ARGN})
  compile_by_folder(${name})
endfunction()

add_kernels(circlet_kernels)
if(EMSCRIPTEN)
  add_kernels(circlet_kernels_relaxed -mrelaxed-simd)
endif()
