# The executors that `lockstep export` puts into what it writes: the library without LLVM, as one
# object for each target, in which only the entry points are global.

set(executors ${PROJECT_BINARY_DIR}/lockstep-executors)
set(own_target ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
install(DIRECTORY ${executors} DESTINATION ${CMAKE_INSTALL_LIBDIR})

file(GLOB shared_sources CONFIGURE_DEPENDS *.c)
file(GLOB linux_sources CONFIGURE_DEPENDS linux/*.c)
list(APPEND shared_sources ${PROJECT_SOURCE_DIR}/jit/routines.c ${PROJECT_SOURCE_DIR}/jit/processors.c)

# The linker takes from the libraries only what the stand-ins here leave undefined. It calls no
# code of the host's, so no exception passes through it, and unwinding tables are a tenth of its size.
function(lockstep_link_executor target linker objcopy)
  cmake_parse_arguments(PARSE_ARGV 3 LINK "" "" "OBJECTS;LIBRARIES")
  set(executor ${executors}/${target}/executor.o)
  set(entries call last_error last_report release)
  list(TRANSFORM entries PREPEND --undefined=lockstep.${PROJECT_VERSION}.)
  add_custom_command(
    OUTPUT ${executor}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${executors}/${target}
    COMMAND ${linker} -r --strip-debug --allow-multiple-definition --gc-sections ${entries}
            -o ${executor} ${LINK_OBJECTS} --start-group ${LINK_LIBRARIES} --end-group
    COMMAND ${objcopy} --wildcard --keep-global-symbol=lockstep.* --remove-section=.eh_frame
            ${executor}
    DEPENDS ${LINK_OBJECTS} ${LINK_LIBRARIES}
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# This machine's is made of the objects that the library is.
add_library(lockstep_stand_ins OBJECT ${shared_sources} ${linux_sources})
target_include_directories(lockstep_stand_ins PRIVATE ${PROJECT_SOURCE_DIR}
                                                      ${PROJECT_SOURCE_DIR}/include)
set(libraries runtime lang cpu reference plan graph simd ir threads base)
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:lockstep_\\0>")
lockstep_link_executor(${own_target} ${CMAKE_LINKER} ${CMAKE_OBJCOPY}
                       OBJECTS $<TARGET_OBJECTS:lockstep_stand_ins> LIBRARIES ${libraries})
add_custom_target(lockstep_executor ALL DEPENDS ${executors}/${own_target}/executor.o)
add_dependencies(lockstep_executor lockstep_stand_ins lockstep_runtime)
add_dependencies(lockstep_command lockstep_executor)

# ---- Other targets, each of which is compiled anew ----

set(LOCKSTEP_EXPORT_TARGETS "" CACHE STRING
    "Other targets that `lockstep export` can write for: aarch64-linux-gnu x86_64-linux-gnu wasm32")
set(LOCKSTEP_CROSS_FLAGS -O2 CACHE STRING "The compiler's options for the other Linux targets")
set(LOCKSTEP_WASI_SYSROOT /usr CACHE PATH "Where wasi-libc is installed")
find_file(LOCKSTEP_AARCH64_SLEEF libsleef.so.3 PATHS /usr/lib/aarch64-linux-gnu NO_DEFAULT_PATH
          DOC "SLEEF for AArch64, from which that target and wasm32 get their math built-ins")

set(folders base ir lang simd graph plan threads backends/cpu backends/reference runtime)
list(TRANSFORM folders REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.c")
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${folders})
# No exported call reaches these, and most need other libraries.
set(left_out "ir/sleef" "ir/code_key" "plan/trace/.*" "threads/(openmp|topology)"
    "runtime/(bridge|ceilings|compiling|diagnostic|explain|findings|gpu|listing|measure|profile|saving|trace)")
list(JOIN left_out "|" left_out)
list(FILTER library_sources EXCLUDE REGEX "/(${left_out})\\.c$")

# Sets `objects` to what the command makes of each source.
function(lockstep_cross_compile objects target)
  cmake_parse_arguments(PARSE_ARGV 2 CROSS "" "" "COMMAND;SOURCES")
  set(made "")
  foreach(source ${CROSS_SOURCES})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    string(REPLACE "/" "-" object ${name}.o)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}/${object})
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${CROSS_COMMAND} -std=gnu11 -D_GNU_SOURCE -DNDEBUG -Wall
              -Wextra $<$<BOOL:${LOCKSTEP_WERROR}>:-Werror> -ffp-contract=off -fvisibility=hidden
              -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include -MD -MF ${object}.d
              -c ${source} -o ${object}
      DEPENDS ${source}
      DEPFILE ${object}.d
      COMMENT "Building ${name} for ${target}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND made ${object})
  endforeach()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${target})
  set(${objects} ${made} PARENT_SCOPE)
endfunction()

function(lockstep_linux_executor target)
  find_program(compiler ${target}-gcc NO_CACHE)
  if(NOT compiler)
    string(REPLACE "_" "-" package gcc-${target})
    lockstep_report_missing(--install-recommends ${package})
  endif()
  lockstep_cross_compile(objects ${target}
                         COMMAND ${compiler} ${LOCKSTEP_CROSS_FLAGS} -fPIC -ffunction-sections
                         SOURCES ${shared_sources} ${linux_sources} ${library_sources})
  lockstep_link_executor(${target} ${target}-ld ${target}-objcopy OBJECTS ${objects})
  add_custom_target(lockstep_executor_${target} ALL DEPENDS ${executors}/${target}/executor.o)
  if(target STREQUAL aarch64-linux-gnu AND LOCKSTEP_AARCH64_SLEEF)
    configure_file(${LOCKSTEP_AARCH64_SLEEF} ${executors}/${target}/sleef.image COPYONLY)
  endif()
endfunction()

# The arguments are the compiler's command.
function(lockstep_wasm_sleef)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  find_program(objdump NAMES llvm-objdump-19 llvm-objdump REQUIRED NO_CACHE)
  set(script ${PROJECT_SOURCE_DIR}/tools/translate_sleef.py)
  add_custom_command(
    OUTPUT ${executors}/wasm32/sleef.o
    COMMAND ${CMAKE_COMMAND} -E make_directory ${executors}/wasm32
    COMMAND Python3::Interpreter ${script} ${LOCKSTEP_AARCH64_SLEEF} sleef.c --objdump ${objdump}
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${ARGN} -w -ffp-contract=off -I${PROJECT_SOURCE_DIR}
            -c sleef.c -o ${executors}/wasm32/sleef.o
    DEPENDS ${script} ${LOCKSTEP_AARCH64_SLEEF} ${PROJECT_SOURCE_DIR}/ir/op.h wasm/aarch64.h
    VERBATIM)
  add_custom_target(lockstep_wasm_sleef DEPENDS ${executors}/wasm32/sleef.o)
  add_dependencies(lockstep_executor_wasm32 lockstep_wasm_sleef)
endfunction()

# WebAssembly's comes with its C library, and with the JavaScript that runs it.
function(lockstep_wasm_executor)
  find_program(clang NAMES clang-19 clang NO_CACHE)
  find_program(esbuild esbuild NO_CACHE)
  set(compiler ${clang} --target=wasm32-wasi --sysroot=${LOCKSTEP_WASI_SYSROOT})
  set(libc ${LOCKSTEP_WASI_SYSROOT}/lib/wasm32-wasi/libc.a)
  execute_process(COMMAND ${compiler} -print-libgcc-file-name OUTPUT_VARIABLE builtins
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT esbuild OR NOT EXISTS ${libc} OR NOT EXISTS "${builtins}")
    lockstep_report_missing(clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32 esbuild)
  endif()

  file(GLOB wasm_sources CONFIGURE_DEPENDS wasm/*.c)
  list(FILTER library_sources EXCLUDE
       REGEX "/(base/memory|threads/(affinity|cgroup|resources|thread))\\.c$")
  list(APPEND compiler -Os -matomics -mbulk-memory -mnontrapping-fptoint)
  lockstep_cross_compile(
    objects wasm32 SOURCES ${shared_sources} ${wasm_sources} ${library_sources}
    COMMAND ${compiler} -mexception-handling -mllvm -wasm-enable-sjlj
            -isystem ${CMAKE_CURRENT_SOURCE_DIR}/wasm/include
            -DCLOCK_MONOTONIC_COARSE=CLOCK_MONOTONIC)

  set(folder ${executors}/wasm32)
  set(scripts ${PROJECT_SOURCE_DIR}/bindings/wasm)
  file(GLOB_RECURSE script_sources CONFIGURE_DEPENDS ${scripts}/*ts
       ${PROJECT_SOURCE_DIR}/bindings/node/src/*.ts)
  add_custom_command(
    OUTPUT ${folder}/executor.a ${folder}/loader.mjs
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${CMAKE_COMMAND} -E copy ${libc} ${scripts}/interface.d.mts ${folder}
    COMMAND ${CMAKE_COMMAND} -E copy ${builtins} ${folder}/builtins.a
    COMMAND ${CMAKE_COMMAND} -E rm -f ${folder}/executor.a
    COMMAND ${CMAKE_AR} qcS ${folder}/executor.a ${objects}
    COMMAND ${esbuild} wasm/index.ts --bundle --format=esm --target=es2022 --log-level=warning
            --outfile=${folder}/loader.mjs
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/bindings
    DEPENDS ${objects} ${script_sources}
    VERBATIM)
  add_custom_target(lockstep_executor_wasm32 ALL DEPENDS ${folder}/executor.a)
  if(LOCKSTEP_AARCH64_SLEEF)
    lockstep_wasm_sleef(${compiler})
  endif()
endfunction()

foreach(target ${LOCKSTEP_EXPORT_TARGETS})
  if(target STREQUAL wasm32)
    lockstep_wasm_executor()
  elseif(NOT target MATCHES "^(aarch64|x86_64)-linux-gnu$")
    message(FATAL_ERROR "LOCKSTEP_EXPORT_TARGETS has the unknown target '${target}'")
  elseif(NOT target STREQUAL own_target)
    lockstep_linux_executor(${target})
  endif()
endforeach()
