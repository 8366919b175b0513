# Every folder here that has a CMakeLists.txt is a suite, and its tests carry its name as a label.
set(SHALE_TEST_SUITES "" CACHE STRING "The test suites to build; empty for all")

enable_language(CXX)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
find_package(Threads REQUIRED)

include(support/Support.cmake)

file(GLOB suite_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(suite_file IN LISTS suite_files)
  get_filename_component(suite ${suite_file} DIRECTORY)
  if(NOT SHALE_TEST_SUITES OR suite IN_LIST SHALE_TEST_SUITES)
    set(CMAKE_DIRECTORY_LABELS ${suite})
    add_subdirectory(${suite})
  endif()
endforeach()
unset(CMAKE_DIRECTORY_LABELS)
