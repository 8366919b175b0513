# What the targets of ShaleTargets.cmake need from Microsoft's compiler and from clang-cl.
foreach(target IN ITEMS shale_static shale_object)
  if(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
    # /GT: a fibre may come back on another thread. /GL-: no link-time code generation.
    target_compile_options(${target} PRIVATE /experimental:c11atomics /GT /GL-)
  elseif(MSVC)
    target_compile_options(${target} PRIVATE /clang:-fno-lto
      /clang:-fno-builtin-malloc /clang:-fno-builtin-calloc
      /clang:-fno-builtin-realloc /clang:-fno-builtin-free)
  endif()
endforeach()

# The override cannot be built for the debug CRT, nor for MinGW's msvcrt.dll. Where "build all"
# would include it unasked, the refusal waits until a program links it.
if(CMAKE_CONFIGURATION_TYPES OR NOT shale_is_top_level OR MINGW)
  target_compile_definitions(shale_object PRIVATE SHALE_REFUSE_WHEN_LINKED)
endif()
