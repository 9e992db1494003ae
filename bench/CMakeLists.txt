# The benchmark compiles its C for the machine that it runs on. This target only puts those files
# under the project's warnings and linters.
find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  file(GLOB baselines CONFIGURE_DEPENDS baselines/*.c solvers/*/rival.c)
  add_library(bench_baselines OBJECT EXCLUDE_FROM_ALL ${baselines})
  target_compile_options(bench_baselines PRIVATE -mavx2)
  # It records its receivers, as the plan does, but only the field is compared.
  set_source_files_properties(solvers/acoustic_pml/rival.c
                              PROPERTIES COMPILE_OPTIONS -Wno-unused-but-set-variable)
  target_link_libraries(bench_baselines PRIVATE OpenMP::OpenMP_C)
endif()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
