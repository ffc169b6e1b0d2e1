# How every target is compiled, and where its output goes.

option(CULVERT_WERROR "Treat compiler warnings as errors" OFF)
set(CULVERT_SANITIZE "" CACHE STRING "Sanitizers for the driver, the simulator and the tests")
set(CULVERT_OLDEST_SYSTEM "" CACHE PATH "A conda-forge sysroot and GCC to link the packages against")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the shape of an installation, so the parts find each other by relative paths.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CULVERT_PRIVATE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/culvert)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
  -ffunction-sections -fdata-sections $<$<BOOL:${CULVERT_WERROR}>:-Werror>)
add_link_options(-Wl,--gc-sections -Wl,--build-id)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options(-Wthread-safety)
  # Without timestamps a precompiled header is reproducible, so ccache can reuse its users.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  add_link_options(-fuse-ld=lld)
endif()
if(CULVERT_SANITIZE)
  add_compile_options(-fsanitize=${CULVERT_SANITIZE} -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=${CULVERT_SANITIZE})
endif()

# Sets `variable` to every C++ source under the current folder.
macro(culvert_sources variable)
  file(GLOB_RECURSE ${variable} CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
endmacro()

# Precompiles the common standard headers for `target`, and any further headers named: those
# that nearly all of its files include, since parsing them is half of the time of each.
function(culvert_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <chrono>
    <condition_variable> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional> <span>
    <string> <string_view> <thread> <unordered_map> <variant> <vector> <fmt/format.h> ${ARGN})
endfunction()

# Links the C++ library into `target`, so that it runs beside any version the application has.
function(culvert_self_contained target)
  if(NOT CULVERT_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  # The tests are in no package, and link this system's loader.
  if(CULVERT_OLDEST_SYSTEM AND NOT target MATCHES "_tests$")
    target_link_libraries(${target} PRIVATE culvert_older_glibc)
  endif()
endfunction()

# A launch passes through dozens of small functions in many files. Inlining across the files of
# `target` takes about a tenth off the driver's own time for it.
function(culvert_optimize_together target)
  if(NOT CULVERT_SANITIZE)
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
  endif()
endfunction()
