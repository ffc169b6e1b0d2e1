# Removes what `cmake --install` put in place from the folder `build`, and Culvert's own folders.

file(GLOB manifests ${build}/install_manifest*.txt)
if(NOT manifests)
  message(FATAL_ERROR "Nothing has been installed from ${build}")
endif()

foreach(manifest ${manifests})
  file(STRINGS ${manifest} paths ENCODING UTF-8)
  foreach(path ${paths})
    set(path $ENV{DESTDIR}${path})
    message(STATUS "Removing ${path}")
    execute_process(COMMAND rm -f -- ${path} COMMAND_ERROR_IS_FATAL ANY)
    # rmdir refuses a folder that still holds anything.
    cmake_path(GET path PARENT_PATH folder)
    while(folder MATCHES "/(lib|include|share|doc)/culvert(/[^/]+)?$")
      execute_process(COMMAND rmdir -- ${folder} ERROR_QUIET)
      cmake_path(GET folder PARENT_PATH folder)
    endwhile()
  endforeach()
  file(REMOVE ${manifest})
endforeach()
