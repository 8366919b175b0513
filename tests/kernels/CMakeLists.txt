# The guest runs this build's own programs.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

# Only `boot` asks for this configuration.
set(TEST_WHEN CONFIGURATIONS guest)
add_test_program(container.c glibc ${SHALE_MODES})
add_test_program(overcommit.c glibc ${SHALE_MODES})

# add_guest(short|full KERNEL MODES PATTERN...) is one boot. CI runs the short ones.
function(add_guest length kernel modes)
  set(name kernels/${kernel}/${modes}/${length})
  set(when_full CONFIGURATIONS full)
  add_test(NAME ${name} ${when_${length}}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/boot ${kernel} ${modes} ${ARGN})
  set(timeout_short 900)
  set(timeout_full 7200)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT TEST_BUILD=${PROJECT_BINARY_DIR} TIMEOUT ${timeout_${length}})
endfunction()

set(unhardened ".*/(glibc|shale|linked)$")

add_guest(short 6.1 always
  ^memory/huge_pages/ ^contract/pages/${unhardened} ^kernels/container/.*limit${unhardened})
add_guest(short 6.12 madvise,swap ^memory/huge_pages/ ^kernels/container/${unhardened})
add_guest(short 6.1 never,strict ^memory/trim/ ^kernels/overcommit/)

foreach(kernel 6.1 6.12)
  add_guest(full ${kernel} always ^memory/ ^contract/${unhardened} ^kernels/)
  foreach(modes madvise,swap never,strict)
    add_guest(full ${kernel} ${modes} ^memory/ "^contract/(pages|limits)/${unhardened}" ^kernels/)
  endforeach()
  add_guest(full ${kernel} always,many ^memory/ ^contract/portable_threads/ ^kernels/)
endforeach()
