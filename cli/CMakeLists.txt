# What the commands share: options, arguments, files and summaries.
set(own_sources main.c devices.c diagnose.c export.c run.c)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c formats/*.c)
list(REMOVE_ITEM sources ${own_sources})
add_library(lockstep_cli STATIC ${sources})
target_include_directories(lockstep_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(lockstep_cli PUBLIC lockstep PRIVATE PkgConfig::PNG PkgConfig::CJSON m
                                                           ${CMAKE_DL_LIBS})

add_executable(lockstep_command ${own_sources})
set_target_properties(lockstep_command PROPERTIES OUTPUT_NAME lockstep)
target_link_libraries(lockstep_command PRIVATE lockstep_cli PkgConfig::CJSON)
install(TARGETS lockstep_command)

# HDF5 and netCDF, where both are installed.
pkg_search_module(HDF5 QUIET IMPORTED_TARGET hdf5-serial>=1.10 hdf5>=1.10)
pkg_check_modules(NETCDF QUIET IMPORTED_TARGET netcdf>=4.6)
if(NOT HDF5_FOUND OR NOT NETCDF_FOUND)
  message(STATUS "Lockstep leaves out HDF5 and netCDF. "
                 "For them: sudo apt-get install libhdf5-dev libnetcdf-dev")
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS formats/drivers/*.c)
add_library(lockstep_drivers MODULE ${sources})
target_include_directories(lockstep_drivers PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(lockstep_drivers PRIVATE PkgConfig::HDF5 PkgConfig::NETCDF m)
lockstep_export_api(lockstep_drivers)
add_dependencies(lockstep_cli lockstep_drivers)
install(TARGETS lockstep_drivers LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
