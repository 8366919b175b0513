# The three forms of the library. Each is one translation unit.
get_filename_component(SHALE_ROOT ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)

function(shale_library target kind source)
  add_library(${target} ${kind} ${SHALE_ROOT}/src/${source})
  target_include_directories(${target} PUBLIC ${SHALE_ROOT}/include PRIVATE ${SHALE_ROOT}/src)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -fexceptions
    -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free)
endfunction()

shale_library(shale_static STATIC shale.c)
set_target_properties(shale_static PROPERTIES OUTPUT_NAME shale)
add_library(shale::shale ALIAS shale_static)

shale_library(shale_shared SHARED override/preload.c)
set_target_properties(shale_shared PROPERTIES OUTPUT_NAME shale VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(shale_shared PRIVATE LINKER:-z,now LINKER:-z,nodelete)
add_library(shale::shared ALIAS shale_shared)

shale_library(shale_object OBJECT override/object.c)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/shale_override.o
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:shale_object> ${PROJECT_BINARY_DIR}/shale_override.o
  DEPENDS shale_object $<TARGET_OBJECTS:shale_object>)
add_custom_target(shale_override_file ALL DEPENDS ${PROJECT_BINARY_DIR}/shale_override.o)
