culvert_sources(sources)
add_library(culvert_binary STATIC ${sources})
target_link_libraries(culvert_binary PUBLIC culvert_support)
culvert_precompile(culvert_binary)
