# Joins the files in `packs`, and writes the assembler directive that embeds the result. A compiler
# cache does not look inside an embedded file, so the directive comes with the file's digest.

execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${packs} OUTPUT_FILE builtins.packs
  COMMAND_ERROR_IS_FATAL ANY)
file(SHA256 builtins.packs digest)
file(CONFIGURE OUTPUT joined_packs.inc @ONLY CONTENT
  [[R"(.incbin "@CMAKE_CURRENT_BINARY_DIR@/builtins.packs" /* @digest@ */)"]])
