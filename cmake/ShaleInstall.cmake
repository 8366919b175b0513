# Install rules. The installed files find each other by relative paths, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(shale_installed_targets shale_static shale_override)
if(TARGET shale_shared)
  list(APPEND shale_installed_targets shale_shared)
endif()
install(TARGETS ${shale_installed_targets} EXPORT shale
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${shale_override_path} DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY ${SHALE_ROOT}/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
  FILES_MATCHING PATTERN *.h PATTERN *.hpp)
install(FILES ${SHALE_ROOT}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/shale
  RENAME copyright)

# ---- find_package(shale)
set(shale_library_folder $<INSTALL_PREFIX>)
cmake_path(APPEND shale_library_folder ${CMAKE_INSTALL_LIBDIR})
shale_override_links(INSTALL_INTERFACE ${shale_library_folder}/${shale_override_name})

set(shale_package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shale)
install(EXPORT shale NAMESPACE shale:: FILE shale-targets.cmake DESTINATION ${shale_package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/shale-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${SHALE_ROOT}/cmake/shale-config.cmake
  ${PROJECT_BINARY_DIR}/shale-config-version.cmake DESTINATION ${shale_package_folder})

# ---- pkg-config shale and shale-override
function(shale_install_pkg_config)
  if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
    set(prefix ${CMAKE_INSTALL_PREFIX})
  else()
    file(RELATIVE_PATH up /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)
    string(REGEX REPLACE "/$" "" prefix "\${pcfiledir}/${up}")
  endif()
  set(libdir "\${prefix}")
  set(includedir "\${prefix}")
  cmake_path(APPEND libdir ${CMAKE_INSTALL_LIBDIR})
  cmake_path(APPEND includedir ${CMAKE_INSTALL_INCLUDEDIR})

  set(library -lshale)
  if(TARGET shale_shared AND NOT WIN32)
    set(library "-Wl,--push-state,--no-as-needed -lshale -Wl,--pop-state")
  endif()

  # An archive may come twice in a link, as Meson would have it, and an object may not. The undefined
  # names pull its member in, wherever it stands and whatever the program calls.
  if(MSVC)
    set(override "\${libdir}/${shale_override_name}")
  else()
    add_library(shale_override_archive STATIC $<TARGET_OBJECTS:shale_object>)
    set_target_properties(shale_override_archive PROPERTIES OUTPUT_NAME shale_override FOLDER Shale)
    install(TARGETS shale_override_archive)
    set(override "-L\${libdir} -Wl,-u,malloc -Wl,-u,shale_version -lshale_override")
  endif()

  list(TRANSFORM shale_system_libraries PREPEND -l)
  list(JOIN shale_system_libraries " " system_libraries)

  foreach(name IN ITEMS shale.pc shale-override.pc)
    configure_file(${SHALE_ROOT}/cmake/${name}.in ${PROJECT_BINARY_DIR}/${name} @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  endforeach()
endfunction()
shale_install_pkg_config()
