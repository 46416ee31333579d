add_library(circlet_bindings OBJECT bindings.cpp)
target_link_libraries(circlet_bindings PRIVATE circlet_headers)

# NAME_quick links in seconds and keeps its functions' names, for profiles. NAME is that, made small to ship.
# The JavaScript side compiles the module and hands it over, so the glue needs to load nothing.
function(add_engine name quick kernels)
  add_executable(${quick})
  target_link_libraries(${quick} PRIVATE circlet_bindings circlet_api circlet_core ${kernels} embind)
  set_target_properties(${quick} PROPERTIES SUFFIX .mjs)
  target_link_options(${quick} PRIVATE -O1 --profiling-funcs --no-entry
    -sENVIRONMENT=web -sINCOMING_MODULE_JS_API=instantiateWasm,printErr -sFILESYSTEM=0 -sGLOBAL_BASE=1024
    -sDYNAMIC_EXECUTION=0 -sASSERTIONS=0 -sSTACK_SIZE=4MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB)

  set(script ${PROJECT_SOURCE_DIR}/scripts/shrink-engine.js)
  add_custom_command(OUTPUT ${name}.wasm ${name}-extras.wasm DEPENDS ${quick} ${script} COMMAND_EXPAND_LISTS
    COMMAND node ${script} ${quick}.wasm ${name} $<TARGET_OBJECTS:circlet_api> $<TARGET_OBJECTS:circlet_core>)
  add_custom_target(${name} ALL DEPENDS ${name}.wasm)
endfunction()

add_engine(engine engine_quick circlet_kernels)
add_engine(engine_relaxed engine_quick_relaxed circlet_kernels_relaxed)
