# Installs the library with its CMake package and pkg-config file, and describes the .deb.
# No installed file names the prefix, so the whole tree can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lockstep)

install(TARGETS lockstep EXPORT lockstep INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/lockstep.h TYPE INCLUDE)
if(PROJECT_IS_TOP_LEVEL)
  install(FILES LICENSE README.md TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
endif()

install(EXPORT lockstep NAMESPACE lockstep:: FILE lockstepConfig.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(lockstepConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lockstepConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tools/cmake/lockstep.pc.in lockstep.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lockstep.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(is_checkout)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Lockstep contributors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  if(TARGET lockstep_webgpu)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libvulkan1, mesa-vulkan-drivers | vulkan-icd")
  endif()
  include(CPack)
endif()
