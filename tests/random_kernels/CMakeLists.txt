culvert_sources(sources)
add_executable(culvert_random_kernels ${sources})
target_link_libraries(culvert_random_kernels PRIVATE culvert_test_support)
culvert_self_contained(culvert_random_kernels)

set(kernels $<TARGET_FILE:culvert_random_kernels> run 0 60)
add_test(NAME random_kernels.simulated COMMAND culvert_command run --simulate -- ${kernels})
add_test(NAME random_kernels.gpu COMMAND culvert_command run -- ${kernels})
set_tests_properties(random_kernels.gpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
set_tests_properties(random_kernels.simulated random_kernels.gpu PROPERTIES TIMEOUT 600
  ENVIRONMENT CULVERT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)

# The comparison must be able to fail.
add_test(NAME random_kernels.miss_their_barriers
  COMMAND culvert_command run --simulate -- ${kernels} "-Dbarrier(flags)=")
set_tests_properties(random_kernels.miss_their_barriers PROPERTIES
  PASS_REGULAR_EXPRESSION "in work-item [0-9]+, out" ENVIRONMENT CULVERT_CACHE=0)
