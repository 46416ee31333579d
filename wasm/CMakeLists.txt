add_library(circlet_bindings OBJECT bindings.cpp)
target_link_libraries(circlet_bindings PRIVATE circlet_headers)

# The JavaScript side compiles the module and hands it over, so the glue needs to load nothing.
function(add_engine name kernels)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE circlet_bindings circlet_api circlet_core ${kernels} embind)
  set_target_properties(${name} PROPERTIES SUFFIX .mjs)
  target_link_options(${name} PRIVATE ${ARGN} --no-entry
    -sENVIRONMENT=web -sINCOMING_MODULE_JS_API=instantiateWasm,printErr -sFILESYSTEM=0
    -sDYNAMIC_EXECUTION=0 -sASSERTIONS=0 -sSTACK_SIZE=4MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB)
endfunction()

add_engine(engine circlet_kernels -Oz)
add_engine(engine_relaxed circlet_kernels_relaxed -Oz)
# For the daily loop: it links in seconds, without wasm-opt, and keeps its functions' names for profiles.
add_engine(engine_quick circlet_kernels -O1 --profiling-funcs)
add_engine(engine_quick_relaxed circlet_kernels_relaxed -O1 --profiling-funcs)
set_target_properties(engine_quick engine_quick_relaxed PROPERTIES EXCLUDE_FROM_ALL ON)
