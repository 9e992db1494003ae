# The Node.js addon, lockstep.node. install.js builds it, and says where Node-API's headers are.

find_path(NODE_API_INCLUDE_DIR node_api.h PATH_SUFFIXES node REQUIRED
          HINTS ${PROJECT_SOURCE_DIR}/node_modules/node-api-headers/include)

file(GLOB sources CONFIGURE_DEPENDS addon/*.c)
add_library(lockstep_node MODULE ${sources})
target_include_directories(lockstep_node SYSTEM PRIVATE ${NODE_API_INCLUDE_DIR})
target_compile_definitions(lockstep_node PRIVATE NAPI_VERSION=8)
target_link_libraries(lockstep_node PRIVATE lockstep Threads::Threads)
# Node unloads an addon with the last worker that used it, but the engine's threads live on.
target_link_options(lockstep_node PRIVATE "LINKER:-z,nodelete")
# The libraries are copied beside the addon, so its build tree may be removed.
set_target_properties(lockstep_node PROPERTIES PREFIX "" OUTPUT_NAME lockstep SUFFIX .node
                                               BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
if(TARGET lockstep_webgpu)
  add_dependencies(lockstep_node lockstep_webgpu)
endif()
