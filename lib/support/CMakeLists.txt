culvert_sources(sources)
add_library(culvert_support STATIC ${sources})
target_link_libraries(culvert_support PUBLIC opencl_headers Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS CULVERT_VERSION="${PROJECT_VERSION}")
