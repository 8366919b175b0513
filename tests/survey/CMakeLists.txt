list(APPEND SHALE_MODES purging guarded)

# Each workload's first line names the process that must have run on Shale, and says if CI runs it.
file(GLOB sources CONFIGURE_DEPENDS *.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
  file(STRINGS ${source} lines REGEX "^run_")
  foreach(line IN LISTS lines)
    if(NOT line MATCHES "^run_([a-z_]+)\\(\\) { # as ([^ ,]+)(, in CI)?$")
      message(FATAL_ERROR "${source}: this names no process: ${line}")
    elseif(CMAKE_MATCH_3)
      add_comparison(${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
    else()
      add_comparison(${CMAKE_MATCH_1} ${CMAKE_MATCH_2} FULL)
    endif()
    set_tests_properties(survey/${CMAKE_MATCH_1} PROPERTIES
      ENVIRONMENT TEST_BUILD=${PROJECT_BINARY_DIR})
  endforeach()
endforeach()
