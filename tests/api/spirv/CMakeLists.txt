# The modules that the tests load from test-spirv, beside themselves. They also seed the fuzzer,
# unless the name begins with "refused_".

find_program(CULVERT_SPIRV_ASSEMBLER spirv-as REQUIRED)
set(folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/test-spirv)
file(MAKE_DIRECTORY ${folder})

file(GLOB sources CONFIGURE_DEPENDS *.spvasm *.cl)
set(modules)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  if(source MATCHES "\\.cl$")
    configure_file(${source} ${folder} COPYONLY)
    set(command ${CULVERT_CLANG} --target=spirv64 -cl-std=CL1.2 -O1 -c)
  else()
    set(command ${CULVERT_SPIRV_ASSEMBLER} --target-env spv1.4)
  endif()
  add_custom_command(OUTPUT ${folder}/${name}.spv
    COMMAND ${command} ${source} -o ${folder}/${name}.spv
    DEPENDS ${source} COMMENT "Making ${name}.spv" VERBATIM)
  list(APPEND modules ${folder}/${name}.spv)
endforeach()
add_custom_target(culvert_test_modules DEPENDS ${modules})
