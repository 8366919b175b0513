foreach(source portable_resize.c containers.cpp)
  add_test_program(${source} linked linked_hardened)
  get_filename_component(name ${source} NAME_WE)
  target_link_libraries(porting_${name} PRIVATE shale::shale)
endforeach()

add_allocator_test(porting/portable_resize/profiled linked
  ${CMAKE_COMMAND} -E env SHALE_PROFILE=resize.heap $<TARGET_FILE:porting_portable_resize>)

foreach(case tagging valgrind rust_allocator rust_override)
  add_test(NAME porting/${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cases
    ${CMAKE_CURRENT_BINARY_DIR}/${case} ${case} ${PROJECT_BINARY_DIR})
  set_tests_properties(porting/${case} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
