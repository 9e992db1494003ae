# The WebGPU bridge: a module that the library loads on demand. It is built where wgpu-native is
# found: under LOCKSTEP_WGPU, where ./dev installs it, or in the system's folders.

set(LOCKSTEP_WGPU "$ENV{LOCKSTEP_WGPU}" CACHE PATH "A prefix that holds wgpu-native 27")
set(prefixes ${LOCKSTEP_WGPU} $ENV{LOCKSTEP_WGPU} ${PROJECT_SOURCE_DIR}/.deps/webgpu)
find_library(wgpu_library wgpu_native HINTS ${prefixes} PATH_SUFFIXES lib NO_CACHE)
find_path(wgpu_headers wgpu.h HINTS ${prefixes} PATH_SUFFIXES include include/webgpu NO_CACHE)
if(NOT wgpu_library OR NOT wgpu_headers)
  message(STATUS "Lockstep is built without the WebGPU bridge: see docs/gpu.md")
  return()
endif()

add_library(lockstep_wgpu INTERFACE)
target_include_directories(lockstep_wgpu SYSTEM INTERFACE ${wgpu_headers})
target_link_libraries(lockstep_wgpu INTERFACE ${wgpu_library})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(lockstep_webgpu MODULE ${sources})
target_link_libraries(lockstep_webgpu PRIVATE lockstep_reference lockstep_wgpu Threads::Threads)
lockstep_export_api(lockstep_webgpu)
add_dependencies(lockstep lockstep_webgpu)

# Distributions have no package of wgpu-native, so the module takes its copy along.
set_target_properties(lockstep_webgpu PROPERTIES INSTALL_RPATH $ORIGIN/lockstep
                                                 INSTALL_RPATH_USE_LINK_PATH OFF)
file(REAL_PATH ${wgpu_library} wgpu_file)
install(TARGETS lockstep_webgpu LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES ${wgpu_file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/lockstep RENAME libwgpu_native.so)
