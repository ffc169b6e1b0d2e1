add_executable(culvert_demo demo.c)
target_link_libraries(culvert_demo PRIVATE opencl_headers ${CULVERT_OPENCL_LOADER})

add_test(NAME demo.simulated
  COMMAND culvert_command run --simulate -- $<TARGET_FILE:culvert_demo> --small)
set_tests_properties(demo.simulated PROPERTIES
  ENVIRONMENT CULVERT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)

add_executable(culvert_image_filter image_filter.c)
target_link_libraries(culvert_image_filter PRIVATE opencl_headers ${CULVERT_OPENCL_LOADER})

# No filter of this kind changes a picture of one colour. The bytes of this one are "red", twice.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/flat.ppm "P6\n2 1\n255\nredred")
add_test(NAME image_filter.simulated COMMAND culvert_command run --simulate --
  sh -c "\"$0\" filtered.ppm flat.ppm && cmp filtered.ppm flat.ppm"
  $<TARGET_FILE:culvert_image_filter>)
set_tests_properties(image_filter.simulated PROPERTIES
  ENVIRONMENT CULVERT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
