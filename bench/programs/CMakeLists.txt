# These call plain malloc and link no allocator: it is preloaded, or linked in by another target.
find_package(Threads REQUIRED)

foreach(program small memory startup)
  add_executable(bench_${program} ${program}.c)
  set_target_properties(bench_${program} PROPERTIES C_STANDARD 11)
  target_link_libraries(bench_${program} PRIVATE Threads::Threads)
  if(NOT MSVC)
    target_compile_options(bench_${program} PRIVATE
      -Wall -Wextra -fno-builtin-malloc -fno-builtin-realloc -fno-builtin-free)
  endif()
endforeach()
