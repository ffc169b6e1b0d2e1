# How the two packages differ. CPack reads this once for each.

if(CPACK_GENERATOR STREQUAL DEB)
  # Staged under DESTDIR, so that the ICD file names the library's final place.
  set(CPACK_SET_DESTDIR ON)
  set(CPACK_INSTALL_PREFIX /usr)
else()
  # An archive has no final place, so it registers nothing.
  list(TRANSFORM CPACK_INSTALL_CMAKE_PROJECTS REPLACE "^ALL$" files)
endif()
