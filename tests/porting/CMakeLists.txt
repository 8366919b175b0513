foreach(source portable_resize.c containers.cpp)
  add_test_program(${source} linked linked_hardened)
  get_filename_component(name ${source} NAME_WE)
  target_link_libraries(porting_${name} PRIVATE shale::shale)
endforeach()

add_allocator_test(porting/portable_resize/profiled linked
  ${CMAKE_COMMAND} -E env SHALE_PROFILE=resize.heap $<TARGET_FILE:porting_portable_resize>)
