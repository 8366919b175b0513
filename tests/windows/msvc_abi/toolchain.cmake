# clang in cl mode, without Microsoft's SDK. It can compile Shale, but not link a program.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER /usr/lib/llvm-19/bin/clang-cl)
set(CMAKE_C_COMPILER_TARGET x86_64-pc-windows-msvc)
set(CMAKE_C_FLAGS_INIT "/Zl /clang:-ffreestanding")
set(CMAKE_AR /usr/lib/llvm-19/bin/llvm-lib)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
