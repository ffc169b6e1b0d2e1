/* What Culvert implements and the Khronos headers lack, in some or all of their releases. */
#ifndef CULVERT_CL_ADDITIONS_H
#define CULVERT_CL_ADDITIONS_H

#include <CL/cl.h>
#include <CL/cl_ext.h>

#ifdef __cplusplus
extern "C" {
#endif

/* cl_ext_float_atomics */
#ifndef CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT
typedef cl_bitfield cl_device_fp_atomic_capabilities_ext;
#define CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT (1 << 0)
#define CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT (1 << 1)
#define CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT (1 << 2)
#define CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT (1 << 16)
#define CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT (1 << 17)
#define CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT (1 << 18)
#define CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT 0x4231
#define CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT 0x4232
#define CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT 0x4233
#endif

/* cl_khr_kernel_clock */
#ifndef CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR
typedef cl_bitfield cl_device_kernel_clock_capabilities_khr;
#define CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR 0x1076
#define CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR (1 << 0)
#define CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR (1 << 1)
#define CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR (1 << 2)
#endif

/* cl_nv_device_attribute_query: the queries that only NVIDIA's own headers name. */
#ifndef CL_DEVICE_PCI_BUS_ID_NV
#define CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV 0x4007
#define CL_DEVICE_PCI_BUS_ID_NV 0x4008
#define CL_DEVICE_PCI_SLOT_ID_NV 0x4009
#define CL_DEVICE_PCI_DOMAIN_ID_NV 0x400A
#endif
#ifndef CL_DEVICE_MAX_LOCAL_MEMORY_PER_SM_NV
#define CL_DEVICE_MAX_LOCAL_MEMORY_PER_SM_NV 0x400B
#endif

/* cl_nv_create_buffer */
#ifndef CL_MEM_LOCATION_HOST_NV
typedef cl_bitfield cl_mem_flags_NV;
#define CL_MEM_LOCATION_HOST_NV (1 << 0)
#define CL_MEM_PINNED_NV (1 << 1)
extern CL_API_ENTRY cl_mem CL_API_CALL clCreateBufferNV(cl_context context, cl_mem_flags flags,
                                                        cl_mem_flags_NV flags_nv, size_t size,
                                                        void* host_ptr, cl_int* errcode_ret);

/* cl_nv_kernel_attribute, which NVIDIA's own headers declare with no macro of its own to test. */
typedef cl_uint cl_kernel_attribute_nv;
#define CL_KERNEL_PREFERRED_LOCAL_MEMORY_SIZE_NV 0
extern CL_API_ENTRY cl_int CL_API_CALL clSetKernelAttributeNV(cl_kernel kernel, cl_device_id device,
                                                              cl_kernel_attribute_nv attribute,
                                                              size_t size, const void* value);
extern CL_API_ENTRY cl_int CL_API_CALL clGetKernelAttributeNV(cl_kernel kernel, cl_device_id device,
                                                              cl_kernel_attribute_nv attribute,
                                                              size_t capacity, void* value,
                                                              size_t* size_ret);
#endif

/* cl_khr_spirv_queries */
#ifndef CL_DEVICE_SPIRV_EXTENSIONS_KHR
#define CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR 0x12B9
#define CL_DEVICE_SPIRV_EXTENSIONS_KHR 0x12BA
#define CL_DEVICE_SPIRV_CAPABILITIES_KHR 0x12BB
#endif

/* cl_ext_buffer_device_address */
#ifndef CL_MEM_DEVICE_ADDRESS_EXT
typedef cl_ulong cl_mem_device_address_ext;
#define CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT 0x5000
#define CL_MEM_DEVICE_ADDRESS_EXT 0x5001
#define CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT 0x5002
extern CL_API_ENTRY cl_int CL_API_CALL clSetKernelArgDevicePointerEXT(
    cl_kernel kernel, cl_uint arg_index, cl_mem_device_address_ext arg_value);
#endif

#ifdef __cplusplus
}
#endif

#endif
