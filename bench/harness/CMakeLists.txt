# The measuring and reporting programs behind bench/run, which needs Linux.
if(NOT TARGET shale_measure)
  return()
endif()

add_executable(bench_rounds rounds.c family.c fields.c watch.c)
add_executable(bench_traffic traffic.c family.c fields.c)
add_executable(bench_report
  report.c dots.c fields.c heat_map.c results.c svg.c table.c timelines.c)
foreach(target bench_rounds bench_traffic bench_report)
  target_link_libraries(${target} PRIVATE shale_measure)
  target_compile_options(${target} PRIVATE -Wall -Wextra)
endforeach()
