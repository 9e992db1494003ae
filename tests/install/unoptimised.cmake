# Each way to install compiles the whole library, and what is checked is where its files end up.
# CMake takes this file from the environment, whether pip, npm or a script has started it.
add_compile_options(-O0 -g0 -DNDEBUG)

# So they share objects. One that lacks a file, or has another version of it, gets none of those.
set(tree ${CMAKE_SOURCE_DIR})
if(LOCKSTEP_SOURCE)
  set(tree ${LOCKSTEP_SOURCE})
endif()
set(patterns backends base checkpoint diagnose export graph include ir jit lang plan runtime simd
             standalone threads)
list(TRANSFORM patterns REPLACE ".+" "${tree}/\\0/*.[ch]")
file(GLOB_RECURSE files RELATIVE ${tree} ${patterns})
set(key "")
foreach(file ${files})
  file(SHA1 ${tree}/${file} contents)
  string(SHA1 key "${key} ${file} ${contents}")
endforeach()
set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_CURRENT_LIST_DIR}/compile_once.sh
                              $ENV{LOCKSTEP_OBJECTS}/${key})
