# These need a Vulkan driver, so CTest runs them only with `--build-config webgpu`.
find_library(vulkan_loader libvulkan.so.1 NO_CACHE)
if(NOT TARGET lockstep_webgpu OR NOT vulkan_loader)
  return()
endif()

add_library(faulty_driver SHARED driver.c)
set_target_properties(faulty_driver PROPERTIES OUTPUT_NAME vulkan SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(faulty_driver PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(faulty_driver PRIVATE VULKAN_LOADER="${vulkan_loader}")
target_link_libraries(faulty_driver PRIVATE ${CMAKE_DL_LIBS})

add_library(wgsl_recorder MODULE recorder.c)
target_link_libraries(wgsl_recorder PRIVATE lockstep_wgpu ${CMAKE_DL_LIBS})
target_link_options(wgsl_recorder PRIVATE LINKER:--no-as-needed)

function(webgpu_test name)
  add_test(NAME webgpu_${name} COMMAND ${ARGN} CONFIGURATIONS webgpu)
  set_tests_properties(webgpu_${name} PROPERTIES LABELS webgpu TIMEOUT 600
                       ENVIRONMENT "XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache;NODEVICE_SELECT=1")
endfunction()

foreach(name accuracy executor faults nesting waits)
  add_executable(test_webgpu_${name} ${name}.c fixture.c)
  target_link_libraries(test_webgpu_${name} PRIVATE lockstep faulty_driver PkgConfig::CMOCKA
                                                    Threads::Threads m)
  webgpu_test(${name} test_webgpu_${name})
endforeach()
target_link_libraries(test_webgpu_faults PRIVATE lockstep_wgpu ${CMAKE_DL_LIBS})
target_link_options(test_webgpu_faults PRIVATE LINKER:--no-as-needed)
set_target_properties(test_webgpu_faults PROPERTIES ENABLE_EXPORTS ON)

file(GLOB language CONFIGURE_DEPENDS ../conformance/*.lk ../errors/run_*.lk)
file(GLOB tuning CONFIGURE_DEPENDS *.lk)
webgpu_test(conformance test_conformance --webgpu ${language})
webgpu_test(opengl test_conformance --opengl ${language})
webgpu_test(tuning test_conformance --webgpu ${tuning})
webgpu_test(random test_random --webgpu --count 16) # one of each kind
set_property(TEST webgpu_tuning APPEND PROPERTY ENVIRONMENT LOCKSTEP_THOROUGH=1)

add_custom_target(webgpu_tests DEPENDS test_conformance test_random test_webgpu_executor
                                       test_webgpu_accuracy test_webgpu_faults test_webgpu_waits
                                       test_webgpu_nesting wgsl_recorder lockstep_command bench_wgsl)
