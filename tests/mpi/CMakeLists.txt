# These programs need mpirun, so test_library.py starts them, and CTest does not.
if(NOT TARGET lockstep_mpi)
  return()
endif()

file(GLOB generator CONFIGURE_DEPENDS ../random/*.c)
list(FILTER generator EXCLUDE REGEX "/main\\.c$")
add_executable(test_mpi_programs programs.c grids.c spread.c ${generator})
add_executable(test_mpi_calls calls.c)
foreach(target test_mpi_programs test_mpi_calls)
  target_link_libraries(${target} PRIVATE lockstep_mpi lockstep_test_support)
endforeach()

add_library(mpi_nap MODULE nap.c)
add_dependencies(test_mpi_programs mpi_nap)
# A sanitizer's symbolizer inherits the preload, and has no runtime for it.
target_compile_options(mpi_nap PRIVATE -fno-sanitize=all)
target_link_options(mpi_nap PRIVATE -fno-sanitize=all)
