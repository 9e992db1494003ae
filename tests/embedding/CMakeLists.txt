lockstep_test(cache SOURCES cache.c scratch.c LIBRARIES lockstep_jit lockstep_base LABELS threads)
