# Cross-compiles for x86-64 Windows with MinGW-w64's GCC, against the Universal CRT.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)

# Of Debian's two variants, only the posix one has std::thread.
find_program(CMAKE_C_COMPILER NAMES x86_64-w64-mingw32-gcc-posix x86_64-w64-mingw32-gcc REQUIRED)
find_program(CMAKE_CXX_COMPILER NAMES x86_64-w64-mingw32-g++-posix x86_64-w64-mingw32-g++)

# A GCC made for msvcrt.dll links it even when given -lucrt, so its specs are rewritten. Its
# winpthreads wants _setjmp, which the UCRT has under another name.
execute_process(COMMAND ${CMAKE_C_COMPILER} -dumpspecs
  OUTPUT_VARIABLE mingw_specs COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "-lmsvcrt" "--defsym=_setjmp=__intrinsic_setjmp -lucrt"
  mingw_specs "${mingw_specs}")
file(WRITE "${CMAKE_BINARY_DIR}/ucrt.specs" "${mingw_specs}")
unset(mingw_specs)

set(CMAKE_C_FLAGS_INIT -D_UCRT)
set(CMAKE_CXX_FLAGS_INIT -D_UCRT)

# Such a GCC's own DLLs (libstdc++-6.dll and others) use msvcrt.dll's heap: -static avoids them.
set(CMAKE_EXE_LINKER_FLAGS_INIT "\"-specs=${CMAKE_BINARY_DIR}/ucrt.specs\" -static")
set(CMAKE_SHARED_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")

list(APPEND CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
