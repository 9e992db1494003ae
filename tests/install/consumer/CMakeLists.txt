# A user's project. It takes Lockstep from an installed package, or from -DLOCKSTEP_SOURCE=FOLDER.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

if(LOCKSTEP_SOURCE)
  add_subdirectory(${LOCKSTEP_SOURCE} lockstep)
else()
  find_package(lockstep 0.1 REQUIRED)
endif()

configure_file(blur.c blur.cpp COPYONLY)
add_executable(blur_c blur.c)
add_executable(blur_cpp ${PROJECT_BINARY_DIR}/blur.cpp)
foreach(target blur_c blur_cpp)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Werror)
  target_link_libraries(${target} PRIVATE lockstep::lockstep)
endforeach()
