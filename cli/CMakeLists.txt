# What the commands share: options, arguments, .npy and .png files, and summaries.
add_library(lockstep_cli STATIC array.c dtype.c element.c fault.c inputs.c interrupt.c job.c
                                memory.c npy.c options.c outputs.c path.c picture.c process.c
                                progress.c staged.c stored.c summary.c)
target_include_directories(lockstep_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(lockstep_cli PUBLIC lockstep PRIVATE PkgConfig::PNG PkgConfig::CJSON m)

add_executable(lockstep_command main.c devices.c diagnose.c run.c)
set_target_properties(lockstep_command PROPERTIES OUTPUT_NAME lockstep)
target_link_libraries(lockstep_command PRIVATE lockstep_cli)
install(TARGETS lockstep_command)
