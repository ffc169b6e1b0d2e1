# The tests that are written in Python: of the tree and its products, the command and the runner.

set(python_path ${PROJECT_SOURCE_DIR}/conformance:${PROJECT_SOURCE_DIR}/benchmarks)
foreach(folder project command conformance)
  add_test(NAME ${folder} COMMAND Python3::Interpreter -B -m unittest discover
    -s ${PROJECT_SOURCE_DIR}/tests/${folder})
  set_tests_properties(${folder} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "BUILD_FOLDER=${PROJECT_BINARY_DIR};PYTHONPATH=${python_path}")
endforeach()
