lockstep_test(pool SOURCES pool.c checks.c LIBRARIES lockstep_threads LABELS threads)
lockstep_test(pool_host SOURCES host.c checks.c LIBRARIES lockstep_threads LABELS threads)
lockstep_test(topology SOURCES topology.c LIBRARIES lockstep_threads)
lockstep_test(binding SOURCES binding.c LIBRARIES lockstep_threads)
