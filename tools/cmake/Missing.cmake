# Names the system packages that a build lacks, whether CMake, pip or npm began it.

function(lockstep_report_missing)
  list(JOIN ARGN " " names)
  message(FATAL_ERROR "Lockstep needs system packages that are missing. "
                      "On Debian or Ubuntu, install them with:\n  sudo apt-get install ${names}\n")
endfunction()

# Comes before project(), whose own complaint names no package.
function(lockstep_require_compiler)
  if(CMAKE_C_COMPILER OR CMAKE_TOOLCHAIN_FILE OR DEFINED ENV{CC} OR DEFINED ENV{CMAKE_TOOLCHAIN_FILE})
    return()
  endif()
  find_program(compiler NAMES cc gcc clang icx NO_CACHE)
  if(NOT compiler)
    lockstep_report_missing(build-essential)
  endif()
endfunction()
