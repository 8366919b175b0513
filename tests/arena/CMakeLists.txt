foreach(form shale shared)
  add_executable(arena_${form} portable_arena.c)
  target_link_libraries(arena_${form} PRIVATE test_support shale::${form})
  add_test(NAME arena_${form} COMMAND arena_${form})
endforeach()

add_test(NAME arena_hardened COMMAND arena_shared)
set_tests_properties(arena_hardened PROPERTIES ENVIRONMENT SHALE_HARDEN=1)
