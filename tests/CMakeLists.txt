string(LENGTH "${LOCKSTEP_SANITIZE}" sanitized)
add_compile_definitions(SANITIZED=$<BOOL:${sanitized}>)

# Each folder here that has a CMakeLists.txt declares its own tests: see tools/cmake/Testing.cmake.
file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area ${areas})
  cmake_path(GET area PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
