# Builds the subject, without frame pointers, and runs the scenes that follow the first arguments.
function(guard_subject form link)
  add_executable(guard_${form} subject.c)
  target_compile_options(guard_${form} PRIVATE -O1 -g -fomit-frame-pointer
    -fno-optimize-sibling-calls -fno-builtin -Wall -Wextra)
  target_include_directories(guard_${form} PRIVATE ../support)
  target_compile_definitions(guard_${form} PRIVATE _GNU_SOURCE)
  target_link_libraries(guard_${form} PRIVATE Threads::Threads ${link})
  foreach(scene IN LISTS ARGN)
    add_test(NAME guard/${scene}/${form}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scenes.sh ${scene} $<TARGET_FILE:guard_${form}>)
    set_tests_properties(guard/${scene}/${form} PROPERTIES TIMEOUT 120)
  endforeach()
endfunction()

guard_subject(shared shale::shared use_after_free overflow padding double_free off correct handlers
  crash_reporter other_faults misuse sampled_misuse wrapper)
guard_subject(override shale::override use_after_free handlers crash_reporter misuse)
guard_subject(static "shale::override;-static;-Wl,--eh-frame-hdr" use_after_free double_free)

# As on glibc before 2.35, where stacks need the loader's lock.
guard_subject(old_loader "shale::override;-Wl,--wrap=_dl_find_object" use_after_free fork)

foreach(scene jvm go versions)
  add_test(NAME guard/${scene}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scenes.sh ${scene} $<TARGET_FILE:shale_shared>)
endforeach()
