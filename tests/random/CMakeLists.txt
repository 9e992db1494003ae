file(GLOB sources CONFIGURE_DEPENDS *.c)
# A sanitizer's build is slower, so it tries fewer programs, and others than the plain build's.
if(LOCKSTEP_SANITIZE)
  set(seeds --seed 100 --count 20)
endif()
lockstep_test(random SOURCES ${sources} LIBRARIES lockstep_test_support ARGUMENTS ${seeds})
if(NOT LOCKSTEP_SANITIZE)
  add_test(NAME random_large COMMAND test_random --large --seed 200 --count 17)
endif()
