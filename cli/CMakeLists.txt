# What the commands share: options, arguments, files and summaries.
set(own_sources main.c devices.c diagnose.c run.c)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c formats/*.c)
list(REMOVE_ITEM sources ${own_sources})
add_library(lockstep_cli STATIC ${sources})
target_include_directories(lockstep_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(lockstep_cli PUBLIC lockstep PRIVATE PkgConfig::PNG PkgConfig::CJSON m)

add_executable(lockstep_command ${own_sources})
set_target_properties(lockstep_command PROPERTIES OUTPUT_NAME lockstep)
target_link_libraries(lockstep_command PRIVATE lockstep_cli)
install(TARGETS lockstep_command)
