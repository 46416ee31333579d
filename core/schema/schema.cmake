# Each schema gives C++ accessors (*_generated.h) and its own description (*_bfbs_generated.h).
file(GLOB schemas CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.fbs)
set(schema_headers)
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM name)
  list(APPEND schema_headers ${generated}/schema/${name}_generated.h)
endforeach()
add_custom_command(OUTPUT ${schema_headers} DEPENDS ${schemas}
  COMMAND ${FLATC} --cpp --scoped-enums --no-emit-min-max-enum-values --no-warnings --bfbs-gen-embed
    --bfbs-filenames ${CMAKE_CURRENT_LIST_DIR} -o ${generated}/schema ${schemas})
add_custom_target(circlet_schema DEPENDS ${schema_headers})
