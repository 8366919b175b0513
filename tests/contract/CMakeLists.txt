add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)

foreach(source portable_calls.c portable_threads.c glibc_calls.c pages.c limits.c threads.c startup.c
    operators.cpp replaced_operators.cpp)
  add_test_program(${source} glibc ${SHALE_MODES})
endforeach()
target_compile_options(contract_replaced_operators PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-sized-deallocation>)

add_test_program(bad_frees.c ${SHALE_MODES})

add_test_program(prefixed.c linked linked_hardened)
target_link_libraries(contract_prefixed PRIVATE shale::shale)

add_library(contract_wrapper MODULE wrapper.c)
target_link_libraries(contract_wrapper PRIVATE test_support)
add_library(contract_plugin MODULE plugin.cpp)
add_library(contract_static_plugin MODULE plugin.cpp)
target_link_options(contract_static_plugin PRIVATE -static-libstdc++)
add_dependencies(contract_startup contract_wrapper contract_plugin contract_static_plugin)
target_compile_definitions(contract_startup PRIVATE
  WRAPPER_PATH="$<TARGET_FILE:contract_wrapper>"
  PLUGIN_PATH="$<TARGET_FILE:contract_plugin>"
  STATIC_PLUGIN_PATH="$<TARGET_FILE:contract_static_plugin>")

# The hooks' tests run again on the two forms of the library that are linked in.
add_test_program(hooks.c glibc ${SHALE_MODES})
add_library(contract_interposer MODULE interposer.c)
target_compile_definitions(contract_interposer PRIVATE _GNU_SOURCE)
get_directory_property(hook_tests TESTS)
list(FILTER hook_tests INCLUDE REGEX "^contract/hooks/.*/shale$")
list(TRANSFORM hook_tests REPLACE "^contract/hooks/(.*)/shale$" "\\1")
foreach(form override static)
  add_executable(contract_hooks_${form} hooks.c)
  target_link_libraries(contract_hooks_${form} PRIVATE test_support shale_${form})
  target_compile_definitions(contract_hooks_${form} PRIVATE TEST_LINKED)
  foreach(test IN LISTS hook_tests)
    foreach(allocator linked linked_hardened)
      add_allocator_test(contract/hooks/${test}/${form} ${allocator} contract_hooks_${form} ${test})
    endforeach()
  endforeach()
endforeach()
target_compile_definitions(contract_hooks_static PRIVATE TEST_PREFIXED)
foreach(program contract_hooks contract_hooks_override contract_hooks_static)
  target_link_libraries(${program} PRIVATE ucm ucs)
  target_compile_definitions(${program} PRIVATE INTERPOSER_PATH="$<TARGET_FILE:contract_interposer>")
  add_dependencies(${program} contract_interposer)
endforeach()

function(add_inspection check target)
  add_test(NAME contract/inspect/${check}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/inspect ${check} $<TARGET_FILE:${target}>)
endfunction()

add_inspection(archive_names shale_static)
foreach(check exports dependencies no_locks thread_locals)
  add_inspection(${check} shale_shared)
endforeach()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_BUILD_TYPE STREQUAL "Release")
  add_inspection(baseline_instructions shale_shared)
  add_inspection(fast_paths shale_shared)
endif()
