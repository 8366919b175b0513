# A project of someone else's, which takes Shale in the way that WAY names.
cmake_minimum_required(VERSION 3.20)
project(consumer C CXX)
enable_testing()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(WAY STREQUAL "find_package")
  find_package(shale 0.1 REQUIRED COMPONENTS shale shared override ${EXTRA_COMPONENT})
elseif(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(shale GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(shale)
else()
  add_subdirectory(${FROM} shale)
endif()

if(CMAKE_BUILD_TYPE OR CMAKE_C_FLAGS OR TARGET shale OR TARGET test_support)
  message(FATAL_ERROR "Shale brought more than its libraries.")
endif()

# Whatever could drop an allocator that the program does not name.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
add_compile_options(-O2 -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

function(program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

program(prefixed prefixed.c shale::shale)
foreach(form override shared)
  program(silent_${form} silent.c shale::${form})
  program(plain_new_${form} new.cpp shale::${form})
  program(own_new_${form} new.cpp shale::${form})
  target_compile_definitions(own_new_${form} PRIVATE OWN_NEW)
endforeach()

# The override arrives twice through a static library, which also wants the prefixed library.
add_library(middle STATIC middle.c)
target_link_libraries(middle PRIVATE shale::shale shale::override)
program(indirect silent.c middle)
program(twice silent.c middle shale::override)
target_link_options(twice PRIVATE LINKER:--undefined=middle)

add_library(bystander SHARED middle.c)
target_link_libraries(bystander PRIVATE shale::override)
