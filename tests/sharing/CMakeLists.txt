# Sharing with Vulkan and OpenGL. On the simulator, Vulkan is simulated too and OpenGL is Mesa's.

culvert_sources(sources)
add_executable(culvert_sharing_tests ${sources})
target_link_libraries(culvert_sharing_tests PRIVATE culvert_test_support graphics_headers
  ${CULVERT_LIBRARY_vulkan} ${CULVERT_LIBRARY_EGL} ${CULVERT_LIBRARY_GLX}
  ${CULVERT_LIBRARY_OpenGL} ${CULVERT_LIBRARY_X11})
culvert_precompile(culvert_sharing_tests <gmock/gmock.h> <gtest/gtest.h>)
culvert_self_contained(culvert_sharing_tests)

# Without a display, the tests of GLX skip themselves.
find_program(CULVERT_XVFB_RUN xvfb-run)
if(CULVERT_XVFB_RUN)
  set(with_display ${CULVERT_XVFB_RUN} --auto-servernum)
endif()
set(tests $<TARGET_FILE:culvert_sharing_tests> --gtest_brief=1)
culvert_simulated_test(sharing.simulated COMMAND ${tests} UNDER ${with_display} LABELS api)
culvert_gpu_test(sharing.gpu ${tests})
