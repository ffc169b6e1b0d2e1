culvert_sources(sources)
add_library(culvert_icd SHARED ${sources})
set_target_properties(culvert_icd PROPERTIES OUTPUT_NAME culvert
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(culvert_icd PRIVATE culvert_runtime)
culvert_precompile(culvert_icd common/handles.hpp common/info.hpp)
culvert_optimize_together(culvert_icd)
culvert_self_contained(culvert_icd)
# Symbolic binding keeps our entry points from resolving to the loader's of the same name. The
# library stays mapped after dlclose, since its threads and exit handlers outlive that.
target_link_options(culvert_icd PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic
  LINKER:-z,nodelete)
if(NOT CULVERT_SANITIZE)
  target_link_options(culvert_icd PRIVATE LINKER:--no-undefined)
endif()
