# The MPI library and the lockstep-mpi command, where MPI is installed. A wheel has neither.
if(NOT SKBUILD)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "Lockstep leaves out MPI. For it: sudo apt-get install libopenmpi-dev openmpi-bin")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(lockstep_mpi SHARED ${sources})
add_library(lockstep::mpi ALIAS lockstep_mpi)
target_link_libraries(lockstep_mpi PUBLIC lockstep MPI::MPI_C
                      PRIVATE lockstep_reference lockstep_threads)
set_target_properties(lockstep_mpi PROPERTIES VERSION ${PROJECT_VERSION}
                                              SOVERSION ${PROJECT_VERSION_MAJOR})
lockstep_export_api(lockstep_mpi)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/mpi/*.c)
add_executable(lockstep_mpi_command ${sources})
set_target_properties(lockstep_mpi_command PROPERTIES OUTPUT_NAME lockstep-mpi)
target_link_libraries(lockstep_mpi_command PRIVATE lockstep_cli lockstep_mpi)

# Apart from the rest, so that the core's package does not depend on MPI:
# cmake --install build --component mpi
install(TARGETS lockstep_mpi lockstep_mpi_command
        RUNTIME COMPONENT mpi EXCLUDE_FROM_ALL LIBRARY COMPONENT mpi EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_SOURCE_DIR}/include/lockstep_mpi.h TYPE INCLUDE
        COMPONENT mpi EXCLUDE_FROM_ALL)
