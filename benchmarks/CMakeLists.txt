find_path(CULVERT_OPENCL_BINDINGS CL/opencl.hpp REQUIRED)

culvert_sources(sources)
add_executable(culvert_benchmark ${sources})
target_include_directories(culvert_benchmark SYSTEM PRIVATE ${CULVERT_OPENCL_BINDINGS})
target_compile_definitions(culvert_benchmark PRIVATE CL_HPP_ENABLE_EXCEPTIONS
  CL_HPP_TARGET_OPENCL_VERSION=300 CL_HPP_MINIMUM_OPENCL_VERSION=110)
target_link_libraries(culvert_benchmark
  PRIVATE culvert_support cuda_headers ${CULVERT_OPENCL_LOADER})
culvert_precompile(culvert_benchmark <CL/opencl.hpp> <cmath> <numbers> <numeric>)
culvert_self_contained(culvert_benchmark)

add_test(NAME benchmarks.simulated COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run
  --simulate --build ${PROJECT_BINARY_DIR})
set_tests_properties(benchmarks.simulated PROPERTIES TIMEOUT 600)
