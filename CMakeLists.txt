cmake_minimum_required(VERSION 3.22)
include(tools/cmake/Missing.cmake)
lockstep_require_compiler()
project(lockstep VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Runs multi-pass array programs as one launch")

# A checkout builds everything; a package, or a project that includes this one, only the product.
set(is_checkout OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(is_checkout ON)
endif()
option(LOCKSTEP_COMMAND "Build the lockstep command" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_TESTS "Build the tests, examples and benchmarks" ${is_checkout})
option(LOCKSTEP_PYTHON "Build the Python extension" OFF)
option(LOCKSTEP_NODE "Build the Node.js addon" OFF)
option(LOCKSTEP_WERROR "Treat warnings as errors" OFF)
option(LOCKSTEP_STATIC_LLVM "Link the parts of LLVM that are used into the library" OFF)
set(LOCKSTEP_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined")
set(LOCKSTEP_LLVM_VERSION "" CACHE STRING "LLVM's major version; by default 19, or else a later one")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_definitions(_GNU_SOURCE)
# The interpreter is the oracle, so the C compiler may not fuse its arithmetic.
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${LOCKSTEP_WERROR}>:-Werror>)
# The cache of machine code tells builds apart by this.
add_link_options(LINKER:--build-id)
if(LOCKSTEP_SANITIZE)
  add_compile_options(-fsanitize=${LOCKSTEP_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  if(LOCKSTEP_SANITIZE STREQUAL thread)
    add_compile_options(-O1) # which compiles twice as fast
  endif()
  # That check reads the bytes before a function, and a kernel's code may start its mapping.
  add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_link_options(-fsanitize=${LOCKSTEP_SANITIZE})
endif()

include(GNUInstallDirs)
include(tools/cmake/Dependencies.cmake)

# What is installed finds its libraries from its own place, wherever the prefix is moved.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
list(APPEND CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/${bin_to_lib})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# One folder of the library, as a static library of all its sources, with what it may use.
function(lockstep_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.c)
  cmake_path(GET folder FILENAME name)
  add_library(lockstep_${name} STATIC ${sources})
  target_include_directories(lockstep_${name} PUBLIC ${PROJECT_SOURCE_DIR}
                                                     ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(lockstep_${name} PUBLIC ${ARGN})
  # So that an export holds only what it can reach.
  target_compile_options(lockstep_${name} PRIVATE -ffunction-sections -fdata-sections)
endfunction()

# Hides every symbol of a shared library or module but those that start with lk_.
function(lockstep_export_api target)
  set(script ${PROJECT_SOURCE_DIR}/tools/cmake/exports.map)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

lockstep_folder(base)
lockstep_folder(threads lockstep_base Threads::Threads PkgConfig::HWLOC PkgConfig::ATOMIC_OPS m
                ${CMAKE_DL_LIBS})
lockstep_folder(ir lockstep_base lockstep_sleef PkgConfig::XXHASH m ${CMAKE_DL_LIBS})
lockstep_folder(simd lockstep_ir)
lockstep_folder(lang lockstep_ir)
# Every export holds the parser, and runs it once.
target_compile_options(lockstep_lang BEFORE PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
lockstep_folder(graph lockstep_simd)
lockstep_folder(plan lockstep_graph PkgConfig::XXHASH)
lockstep_folder(diagnose lockstep_plan PkgConfig::CJSON)
lockstep_folder(jit lockstep_simd lockstep_llvm PkgConfig::XXHASH lockstep_threads)
lockstep_folder(backends/reference lockstep_plan)
set_source_files_properties(backends/reference/bins.c PROPERTIES COMPILE_OPTIONS
                                                                 "-O3;-fno-trapping-math")
lockstep_folder(backends/cpu lockstep_reference lockstep_threads)
lockstep_folder(checkpoint lockstep_plan lockstep_threads)
lockstep_folder(runtime lockstep_lang lockstep_diagnose lockstep_cpu lockstep_jit lockstep_checkpoint
                PkgConfig::CJSON)

lockstep_folder(export lockstep_runtime)
target_sources(lockstep_export PRIVATE standalone/table.c)

add_library(lockstep SHARED $<TARGET_OBJECTS:lockstep_runtime> $<TARGET_OBJECTS:lockstep_export>)
add_library(lockstep::lockstep ALIAS lockstep)
target_link_libraries(lockstep PRIVATE lockstep_runtime)
target_include_directories(lockstep PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(lockstep PROPERTIES VERSION ${PROJECT_VERSION}
                                          SOVERSION ${PROJECT_VERSION_MAJOR})
lockstep_export_api(lockstep)

set(folders backends/webgpu)
if(LOCKSTEP_COMMAND)
  list(APPEND folders cli standalone backends/mpi)
endif()
if(LOCKSTEP_PYTHON)
  list(APPEND folders bindings/python)
endif()
if(LOCKSTEP_NODE)
  list(APPEND folders bindings/node)
endif()
if(LOCKSTEP_TESTS)
  enable_testing()
  include(tools/cmake/Testing.cmake)
  list(APPEND folders examples tests bench)
endif()
foreach(folder ${folders})
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

include(tools/cmake/Install.cmake)
