"""The runner of the Khronos OpenCL conformance tests."""
