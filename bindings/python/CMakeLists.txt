# The Python package's extension. In a checkout, <build>/python is a folder for PYTHONPATH.

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module NumPy)
if(NOT Python_FOUND)
  message(FATAL_ERROR "Lockstep needs the headers of Python 3.10 or later, and NumPy. "
                      "On Debian or Ubuntu, install them with:\n"
                      "  sudo apt-get install python3-dev python3-numpy\n")
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
python_add_library(lockstep_python MODULE WITH_SOABI ${sources})
target_include_directories(lockstep_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(lockstep_python PRIVATE lockstep Python::NumPy Threads::Threads
                      PkgConfig::XXHASH)
set(package ${PROJECT_BINARY_DIR}/python/lockstep)
set_target_properties(lockstep_python PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

if(SKBUILD_SABI_COMPONENT)
  set_target_properties(lockstep_python PROPERTIES SUFFIX .abi3.so)
endif()
if(SKBUILD)
  set_target_properties(lockstep PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS lockstep_python DESTINATION .)
else()
  file(MAKE_DIRECTORY ${package}/bin)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/lockstep ${package}/bin/lockstep SYMBOLIC)
  file(GLOB modules CONFIGURE_DEPENDS lockstep/*.py lockstep/_jit)
  foreach(module ${modules})
    cmake_path(GET module FILENAME name)
    file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
