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

function(add_sharing_example api)
  add_executable(culvert_${api}_sharing ${api}_sharing.c)
  target_link_libraries(culvert_${api}_sharing
    PRIVATE opencl_headers ${CULVERT_OPENCL_LOADER} ${ARGN})
endfunction()

add_sharing_example(vulkan graphics_headers ${CULVERT_LIBRARY_vulkan})
add_sharing_example(opengl graphics_headers ${CULVERT_LIBRARY_EGL} ${CULVERT_LIBRARY_OpenGL})
foreach(api vulkan opengl)
  add_test(NAME ${api}_sharing.simulated
    COMMAND culvert_command run --simulate -- $<TARGET_FILE:culvert_${api}_sharing> 50)
  set_tests_properties(${api}_sharing.simulated PROPERTIES
    ENVIRONMENT "CULVERT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;${CULVERT_SIMULATED_GRAPHICS}")
endforeach()

# Only a whole toolkit has cuBLAS, and it does not run on the simulator.
find_library(CULVERT_CUBLAS cublas HINTS ${CULVERT_CUDA_INCLUDE}/.. PATH_SUFFIXES lib64 lib)
if(CULVERT_CUBLAS AND EXISTS ${CULVERT_CUDA_INCLUDE}/cublas_v2.h)
  add_sharing_example(cuda cuda_headers ${CULVERT_CUBLAS})
endif()
