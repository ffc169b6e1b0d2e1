/* cl_culvert_cuda_sharing 1.0.0: buffers and queues that OpenCL and CUDA both use.
 *
 * The functions come from clGetExtensionFunctionAddressForPlatform. A stream is a CUstream or a
 * cudaStream_t of the device's primary context. interop.md has the rules of order and lifetime. */
#ifndef CULVERT_CL_CUDA_SHARING_H
#define CULVERT_CL_CUDA_SHARING_H

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st;

/* Makes the buffer's contents current on the queue's device, as a command of that queue, and gives
 * their address there. The address never changes. */
typedef cl_int CL_API_CALL clGetCUDAPointerCULVERT_t(cl_command_queue queue, cl_mem buffer,
                                                     void** pointer_ret);

/* Gives the stream of an in-order queue. From then on, the queue's commands and the application's
 * work in that stream run in the order of their calls. */
typedef cl_int CL_API_CALL clGetCUDAStreamCULVERT_t(cl_command_queue queue,
                                                    struct CUstream_st** stream_ret);

/* A buffer over device or managed memory, which stays the application's to free. */
typedef cl_mem CL_API_CALL clCreateBufferFromCUDAPointerCULVERT_t(cl_context context,
                                                                  cl_mem_flags flags, void* pointer,
                                                                  size_t size, cl_int* errcode_ret);

/* An in-order queue over a stream, which stays the application's to destroy. */
typedef cl_command_queue CL_API_CALL clCreateCommandQueueFromCUDAStreamCULVERT_t(
    cl_context context, cl_device_id device, cl_command_queue_properties properties,
    struct CUstream_st* stream, cl_int* errcode_ret);

typedef clGetCUDAPointerCULVERT_t* clGetCUDAPointerCULVERT_fn;
typedef clGetCUDAStreamCULVERT_t* clGetCUDAStreamCULVERT_fn;
typedef clCreateBufferFromCUDAPointerCULVERT_t* clCreateBufferFromCUDAPointerCULVERT_fn;
typedef clCreateCommandQueueFromCUDAStreamCULVERT_t* clCreateCommandQueueFromCUDAStreamCULVERT_fn;

/* No loader exports these names. */
extern CL_API_ENTRY clGetCUDAPointerCULVERT_t clGetCUDAPointerCULVERT;
extern CL_API_ENTRY clGetCUDAStreamCULVERT_t clGetCUDAStreamCULVERT;
extern CL_API_ENTRY clCreateBufferFromCUDAPointerCULVERT_t clCreateBufferFromCUDAPointerCULVERT;
extern CL_API_ENTRY clCreateCommandQueueFromCUDAStreamCULVERT_t
    clCreateCommandQueueFromCUDAStreamCULVERT;

#ifdef __cplusplus
}
#endif

#endif
