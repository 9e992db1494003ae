lockstep_test(trace SOURCES recording.c host.c LIBRARIES lockstep)
lockstep_test(trace_rolling SOURCES rolling.c host.c LIBRARIES lockstep_runtime)
lockstep_test(trace_cost SOURCES cost.c host.c LIBRARIES lockstep)
