# The compilers and C++ libraries. scripts/toolchain creates this environment.
channels: [conda-forge]
dependencies:
  - ccache
  - cmake>=3.25
  - emscripten=4.0.9
  - flatbuffers=25.9.23
  - gtest=1.17.0
  - libhwy=1.3.0
  - ninja
  - nlohmann_json=3.12.0
