add_executable(culvert_demo demo.c)
target_link_libraries(culvert_demo PRIVATE opencl_headers ${CULVERT_OPENCL_LOADER})

add_test(NAME demo.simulated
  COMMAND culvert_command run --simulate -- $<TARGET_FILE:culvert_demo> --small)
set_tests_properties(demo.simulated PROPERTIES
  ENVIRONMENT CULVERT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
