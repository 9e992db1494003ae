# Finds the system's libraries. All that are missing are reported at once, by package name.

set(missing_packages "")

# Makes the target PkgConfig::<name> from a pkg-config module, which `package` provides.
macro(lockstep_find name module package)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${package})
  endif()
endmacro()

# What to link in place of LLVM's shared library. The linker keeps only the code that is reached.
function(lockstep_static_llvm result)
  execute_process(COMMAND ${LOCKSTEP_LLVM_CONFIG} --link-static --ldflags --libs --system-libs
                  OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(flags UNIX_COMMAND "${answer}")
  list(REMOVE_ITEM flags -lxml2) # for Windows manifests
  set(${result} -Wl,--gc-sections,--as-needed ${flags} -l:libstdc++.a PARENT_SCOPE)
endfunction()

# Makes the target lockstep_llvm. It asks llvm-config, since LLVM's CMake package would need a C++
# compiler and the development files of all that LLVM itself uses.
function(lockstep_find_llvm)
  set(versions 19 22 21 20)
  if(LOCKSTEP_LLVM_VERSION)
    set(versions ${LOCKSTEP_LLVM_VERSION})
  endif()
  list(TRANSFORM versions PREPEND llvm-config- OUTPUT_VARIABLE names)
  if(NOT LOCKSTEP_LLVM_CONFIG)
    find_program(LOCKSTEP_LLVM_CONFIG NAMES ${names} llvm-config NO_CACHE)
  endif()
  execute_process(COMMAND ${LOCKSTEP_LLVM_CONFIG} --version --includedir --libdir
                  OUTPUT_VARIABLE answer ERROR_QUIET)
  if(answer MATCHES "^([0-9]+)[^\n]*\n([^\n]+)\n([^\n]+)")
    set(version ${CMAKE_MATCH_1})
    set(headers ${CMAKE_MATCH_2})
    find_library(llvm_library NAMES LLVM-${version} LLVM PATHS ${CMAKE_MATCH_3}
                 NO_DEFAULT_PATH NO_CACHE)
  endif()
  if(NOT version IN_LIST versions OR NOT llvm_library OR NOT EXISTS "${headers}/llvm-c/LLJIT.h")
    list(GET versions 0 wanted)
    set(missing_packages ${missing_packages} llvm-${wanted}-dev PARENT_SCOPE)
    return()
  endif()
  # Debian links to it from the development package's folder, which would hide it from dpkg-shlibdeps.
  get_filename_component(llvm_library ${llvm_library} REALPATH)
  message(STATUS "Lockstep uses LLVM ${version}, with the headers in ${headers}")
  if(LOCKSTEP_STATIC_LLVM)
    lockstep_static_llvm(llvm_library)
  endif()
  add_library(lockstep_llvm INTERFACE)
  target_include_directories(lockstep_llvm SYSTEM INTERFACE ${headers})
  target_link_libraries(lockstep_llvm INTERFACE ${llvm_library})
endfunction()

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing_packages pkg-config)
endif()
lockstep_find_llvm()
lockstep_find(SLEEF sleef libsleef-dev)
lockstep_find(HWLOC hwloc libhwloc-dev)
lockstep_find(ATOMIC_OPS atomic_ops libatomic-ops-dev)
lockstep_find(XXHASH libxxhash libxxhash-dev)
lockstep_find(CJSON libcjson libcjson-dev)
if(LOCKSTEP_COMMAND)
  lockstep_find(PNG libpng libpng-dev)
endif()
if(LOCKSTEP_TESTS)
  lockstep_find(CMOCKA cmocka libcmocka-dev)
endif()

if(missing_packages)
  lockstep_report_missing(${missing_packages})
endif()

# SLEEF's functions are looked up by name at run time, so --as-needed would drop the library.
list(GET SLEEF_LINK_LIBRARIES 0 sleef_library)
add_library(lockstep_sleef INTERFACE)
target_link_libraries(lockstep_sleef INTERFACE
                      "-Wl,--push-state,--no-as-needed,${sleef_library},--pop-state"
                      PkgConfig::SLEEF)
