# These need a prefix of their own: Emscripten's package pins an older Binaryen, which cannot link
# at -O2, and an older LLVM, whose clang-tidy spends most of its time in system headers.
channels: [conda-forge]
dependencies:
  - binaryen=121
  - clang-tools=22
  - clangxx=22 # clang-tidy reads only headers that its own version has precompiled.
