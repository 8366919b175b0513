# The measuring programs behind bench/run, which needs Linux.
if(NOT TARGET shale_measure)
  return()
endif()

add_executable(bench_rounds rounds.c family.c fields.c watch.c)
add_executable(bench_traffic traffic.c family.c fields.c server.c)
add_executable(bench_tail tail.c server.c)
foreach(target bench_rounds bench_traffic bench_tail)
  target_link_libraries(${target} PRIVATE shale_measure)
  target_compile_options(${target} PRIVATE -Wall -Wextra)
endforeach()

add_library(bench_empty MODULE empty.c)
set_target_properties(bench_empty PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
