add_executable(culvert_demo demo.c)
target_link_libraries(culvert_demo PRIVATE opencl_headers ${CULVERT_OPENCL_LOADER})
culvert_simulated_test(demo.simulated COMMAND $<TARGET_FILE:culvert_demo> --small)

add_executable(culvert_image_filter image_filter.c)
target_link_libraries(culvert_image_filter PRIVATE opencl_headers ${CULVERT_OPENCL_LOADER})

# No filter of this kind changes a picture of one colour. The bytes of this one are "red", twice.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/flat.ppm "P6\n2 1\n255\nredred")
culvert_simulated_test(image_filter.simulated COMMAND
  sh -c "\"$0\" filtered.ppm flat.ppm && cmp filtered.ppm flat.ppm"
  $<TARGET_FILE:culvert_image_filter>)

function(add_sharing_example api)
  add_executable(culvert_${api}_sharing ${api}_sharing.c)
  target_link_libraries(culvert_${api}_sharing
    PRIVATE opencl_headers ${CULVERT_OPENCL_LOADER} ${ARGN})
endfunction()

add_sharing_example(vulkan graphics_headers ${CULVERT_LIBRARY_vulkan})
add_sharing_example(opengl graphics_headers ${CULVERT_LIBRARY_EGL} ${CULVERT_LIBRARY_OpenGL})
foreach(api vulkan opengl)
  culvert_simulated_test(${api}_sharing.simulated COMMAND $<TARGET_FILE:culvert_${api}_sharing> 50)
endforeach()

# Only a whole toolkit has cuBLAS, and it does not run on the simulator.
find_library(CULVERT_CUBLAS cublas HINTS ${CULVERT_CUDA_INCLUDE}/.. PATH_SUFFIXES lib64 lib)
if(CULVERT_CUBLAS AND EXISTS ${CULVERT_CUDA_INCLUDE}/cublas_v2.h)
  add_sharing_example(cuda cuda_headers ${CULVERT_CUBLAS})
endif()
