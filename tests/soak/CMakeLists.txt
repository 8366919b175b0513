add_executable(soak soak.c)
target_link_libraries(soak PRIVATE test_support)

# The default retention follows the clock, and so a short run's memory would follow the machine's load.
foreach(mode IN LISTS SHALE_MODES)
  add_allocator_test(soak/brief ${mode} soak 4)
  set_property(TEST soak/brief/${mode} APPEND PROPERTY ENVIRONMENT SHALE_RETAIN=64M)
endforeach()

add_test(NAME soak/twenty_minutes CONFIGURATIONS full COMMAND soak 1200)
set_tests_properties(soak/twenty_minutes PROPERTIES
  ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:shale_shared> TIMEOUT 1800)
