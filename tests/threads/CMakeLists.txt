lockstep_test(pool SOURCES pool.c ledger.c LIBRARIES lockstep_threads LABELS threads)
lockstep_test(pool_host SOURCES host.c ledger.c LIBRARIES lockstep_threads LABELS threads)
lockstep_test(topology SOURCES topology.c LIBRARIES lockstep_threads)
