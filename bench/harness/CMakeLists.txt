# The measuring and reporting programs behind bench/run, which needs Linux.
if(NOT TARGET shale_measure)
  return()
endif()

add_executable(bench_rounds rounds.c fields.c)
add_executable(bench_report report.c chart.c fields.c results.c table.c targets.c)
foreach(target bench_rounds bench_report)
  target_link_libraries(${target} PRIVATE shale_measure)
  target_compile_options(${target} PRIVATE -Wall -Wextra)
endforeach()
