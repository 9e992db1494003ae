# Checks that LIBRARY exports nothing but names that start with lk_.
execute_process(COMMAND ${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" exported "${symbols}")
list(FILTER exported EXCLUDE REGEX "^lk_")
if(exported OR NOT symbols MATCHES lk_version)
  message(FATAL_ERROR "Exported without lk_: ${exported}")
endif()
