cmake_minimum_required(VERSION 3.25)
project(Culvert VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "An open OpenCL driver for NVIDIA GPUs")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(CTest)
include(GNUInstallDirs)
include(Conventions)
include(Dependencies)

foreach(folder lib/support lib/binary lib/cuda lib/runtime icd llvm-passes tools/builtin-packer
    lib/builtins
    lib/compiler tools/compiler tools/simulator tools/culvert examples benchmarks
    tests/support tests/unit tests/api tests/passes tests/compiler tests/builtins tests/simulator
    tests/command tests/fuzz tests/project packaging)
  file(GLOB present CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
  if(present)
    add_subdirectory(${folder})
  endif()
endforeach()
