find_program(FLATC flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h REQUIRED)
find_path(HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
find_path(JSON_INCLUDE nlohmann/json.hpp REQUIRED)
find_path(PROTOZERO_INCLUDE protozero/pbf_reader.hpp
  HINTS ${PROJECT_SOURCE_DIR}/node_modules/protozero/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_library(circlet_headers INTERFACE)
target_compile_features(circlet_headers INTERFACE cxx_std_23)
target_include_directories(circlet_headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(circlet_headers SYSTEM INTERFACE ${generated}
  ${FLATBUFFERS_INCLUDE} ${HIGHWAY_INCLUDE} ${JSON_INCLUDE} ${PROTOZERO_INCLUDE})
# Without this, FlatBuffers needs its compiled library.
target_compile_definitions(circlet_headers INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0)

include(unity.cmake)
include(schema/schema.cmake)
include(kernels/kernels.cmake)

# Objects, not an archive: operators and passes enrol themselves, so nothing refers to their files.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/core/(kernels|api)/")
add_library(circlet_core OBJECT ${sources})
target_link_libraries(circlet_core PUBLIC circlet_headers)
add_dependencies(circlet_core circlet_schema)
compile_by_folder(circlet_core)
target_precompile_headers(circlet_core PRIVATE
  <algorithm> <array> <cmath> <cstring> <deque> <format> <functional> <list> <map> <memory> <numeric>
  <optional> <ranges> <set> <span> <string> <unordered_map> <unordered_set> <variant> <vector>
  <flatbuffers/flatbuffers.h>)
target_compile_options(circlet_core PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

# The calls that wasm/ binds. They are apart because only they need the JSON library.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_library(circlet_api OBJECT ${api_sources})
target_link_libraries(circlet_api PUBLIC circlet_core)
add_dependencies(circlet_api circlet_schema)
compile_by_folder(circlet_api)

# What a C++ program links.
add_library(circlet INTERFACE)
target_link_libraries(circlet INTERFACE circlet_core $<TARGET_OBJECTS:circlet_core> circlet_kernels)
