include_directories(../support ../contract)
add_compile_options(-Wall -Wextra -fno-builtin $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)
add_compile_definitions(_GNU_SOURCE)
link_libraries(${CMAKE_DL_LIBS})

# ---- The libraries and programs that the cases load and run.
foreach(source plugin.c cxx_plugin.cpp own_malloc.c tracer.c every_wrapper.c lazy_wrapper.c
    keyed_plugin.c)
  get_filename_component(name ${source} NAME_WE)
  add_library(dropin_${name} MODULE ${source})
endforeach()
add_library(dropin_linked_plugin MODULE cxx_plugin.cpp)
target_link_libraries(dropin_linked_plugin PRIVATE shale::shared)
add_executable(dropin_own_malloc_user own_malloc_user.cpp own_malloc.c)

set(imports ${CMAKE_CURRENT_BINARY_DIR}/imports.h)
add_custom_command(OUTPUT ${imports} DEPENDS shale_shared list_imports VERBATIM
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/list_imports $<TARGET_FILE:shale_shared> ${imports})
target_sources(dropin_every_wrapper PRIVATE ${imports})
target_compile_definitions(dropin_every_wrapper PRIVATE IMPORTS="${imports}")

# add_subject(NAME ITEM...) links subject.c with the items, of which one may be a sanitizer.
function(add_subject name)
  add_executable(dropin_${name} subject.c)
  target_link_libraries(dropin_${name} PRIVATE -Wl,--no-as-needed ${ARGN})
  list(FILTER ARGN INCLUDE REGEX "^-fsanitize")
  target_compile_options(dropin_${name} PRIVATE ${ARGN})
endfunction()

add_library(dropin_middle SHARED plugin.c)
target_link_libraries(dropin_middle PRIVATE -Wl,--no-as-needed -l:libjemalloc.so.2)
add_subject(above_jemalloc dropin_middle)
add_subject(on_jemalloc -l:libjemalloc.so.2)
add_subject(on_override shale::override)
add_subject(on_shared shale::shared)
add_subject(address -fsanitize=address)
add_subject(address_override -fsanitize=address shale::override)
add_subject(static_address_override -fsanitize=address shale::override
  $<$<C_COMPILER_ID:GNU>:-static-libasan>)
add_subject(thread_override -fsanitize=thread shale::override)

# ---- The cases.
foreach(caught bad_alloc exception)
  add_executable(dropin_${caught} static_runtime.cpp)
  target_compile_definitions(dropin_${caught} PRIVATE CAUGHT=${caught})
  target_link_libraries(dropin_${caught} PRIVATE -static-libstdc++ shale::shared)
  add_allocator_test(dropin/static_runtime/${caught} linked dropin_${caught})
endforeach()

add_executable(dropin_forked_purger forked_purger.c)
target_link_libraries(dropin_forked_purger PRIVATE -static Threads::Threads shale::override)
add_allocator_test(dropin/forked_purger linked dropin_forked_purger)

add_compile_definitions(FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_BUILD_RPATH ${CMAKE_CURRENT_BINARY_DIR})
add_test_program(deep_binding.c glibc ${SHALE_MODES})
add_test_program(lookups.c glibc ${SHALE_MODES})
add_test_program(namespaces.c glibc ${SHALE_MODES})
add_test_program(daemons.c glibc ${SHALE_MODES})
add_test_program(privileges.c ${SHALE_MODES})
add_test_program(mallopt.c glibc shale)
add_test_program(neighbours.c ${SHALE_MODES})
add_test_program(wrappers.c ${SHALE_MODES})
add_test_program(warnings.c shale)
add_test_program(purger_stack.c shale)
add_test_program(forked_quarantine.c hardened)
add_test_program(sudden_exit.c shale)
target_link_options(dropin_sudden_exit PRIVATE LINKER:-z,now)
foreach(program daemons lookups neighbours wrappers warnings)
  target_compile_definitions(dropin_${program} PRIVATE
    SHALE_LIBRARY="$<TARGET_FILE:shale_shared>" SHALE_COMMAND="$<TARGET_FILE:shale_command>")
endforeach()

foreach(program deep_binding lookups namespaces privileges)
  add_executable(dropin_${program}_override ${program}.c)
  target_compile_definitions(dropin_${program}_override PRIVATE TEST_LINKED)
  target_link_libraries(dropin_${program}_override PRIVATE test_support shale::override)
  file(STRINGS ${program}.c tests REGEX "^TEST\\(")
  list(TRANSFORM tests REPLACE "^TEST\\(([a-z_]+).*" "\\1")
  foreach(test IN LISTS tests)
    add_allocator_test(dropin/${program}/${test} linked dropin_${program}_override ${test})
  endforeach()
endforeach()

add_allocator_test(dropin/old_glibc linked
  ${CMAKE_CURRENT_SOURCE_DIR}/old_glibc ${CMAKE_CURRENT_BINARY_DIR}/old_glibc)
