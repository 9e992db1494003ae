add_executable(print_cases print_cases.c)
target_link_libraries(print_cases PRIVATE lockstep_test_support PkgConfig::CJSON)
