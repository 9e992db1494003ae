file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
lockstep_test(docs SOURCES pages.c LIBRARIES lockstep_test_support ARGUMENTS ${pages})
target_compile_definitions(test_docs PRIVATE BUILD_DIR="${PROJECT_BINARY_DIR}")
