# These call plain malloc and link no allocator: it is preloaded, or linked in by another target.
find_package(Threads REQUIRED)

set(programs small memory startup)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  list(APPEND programs aged growth latency map)
endif()

add_custom_target(bench_programs)
foreach(program IN LISTS programs)
  add_executable(bench_${program} ${program}.c)
  add_dependencies(bench_programs bench_${program})
  set_target_properties(bench_${program} PROPERTIES C_STANDARD 11)
  target_link_libraries(bench_${program} PRIVATE Threads::Threads)
  if(NOT MSVC)
    target_compile_options(bench_${program} PRIVATE -Wall -Wextra -fno-builtin-malloc
      -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free -fno-builtin-posix_memalign)
  endif()
endforeach()

if(TARGET bench_map)
  target_link_libraries(bench_map PRIVATE m)
endif()
