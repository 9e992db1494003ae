foreach(group grids lists)
  lockstep_test(examples_${group} SOURCES ${group}.c fixture.c LIBRARIES lockstep_test_support)
endforeach()
