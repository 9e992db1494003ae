lockstep_test(trace_rolling SOURCES rolling.c host.c LIBRARIES lockstep_runtime)
