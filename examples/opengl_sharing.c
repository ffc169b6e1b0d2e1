// An OpenCL kernel fills an OpenGL texture, which OpenGL reads back. It needs no window, and
// neither clFinish nor glFinish: acquiring and releasing the texture order the two.
//
//   cc opengl_sharing.c -lOpenCL -lEGL -lOpenGL -o opengl_sharing && ./opengl_sharing [ROUNDS]

#include "sharing.h"

// After the header that chooses OpenCL's version.
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>

enum { kSide = 32 };

static const char* const kSource =
    "kernel void paint(write_only image2d_t texture, int blue) {\n"
    "  const int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "  write_imagef(texture, at, (float4)(at.x, at.y, blue, 255) / 255);\n"
    "}\n";

typedef struct {
  cl_command_queue queue;
  cl_kernel kernel;
  cl_mem image;
} OpenCl;

/// Makes an OpenGL context current on the first GPU that OpenCL has too, and an OpenCL context
/// from it.
static cl_context start_both(cl_platform_id platform, cl_device_id* device) {
  const PFNEGLQUERYDEVICESEXTPROC list_gpus =
      (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
  EGLDeviceEXT gpus[64];
  EGLint count = 0;
  require(list_gpus && list_gpus(64, gpus, &count), "EGL cannot list its devices");
  for (EGLint index = 0; index < count; ++index) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, gpus[index], NULL);
    if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API)) continue;
    EGLContext gl = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    if (!gl || !eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, gl)) continue;

    const cl_context_properties list[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)platform,
                                          CL_EGL_DISPLAY_KHR,
                                          (cl_context_properties)display,
                                          CL_GL_CONTEXT_KHR,
                                          (cl_context_properties)gl,
                                          0};
    size_t size = 0;
    CHECK(FIND(platform, clGetGLContextInfoKHR)(list, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR,
                                                sizeof(cl_device_id), device, &size));
    if (size == 0) continue;
    cl_int code;
    cl_context context = clCreateContext(list, 1, device, NULL, NULL, &code);
    check(code, "clCreateContext");
    return context;
  }
  require(0, "No GPU has both OpenGL and OpenCL");
  return NULL;
}

static void paint_and_read(void* state, int number) {
  const OpenCl* opencl = state;
  const cl_int blue = number % 256;
  const size_t size[] = {kSide, kSide};
  CHECK(clSetKernelArg(opencl->kernel, 1, sizeof blue, &blue));
  CHECK(clEnqueueAcquireGLObjects(opencl->queue, 1, &opencl->image, 0, NULL, NULL));
  CHECK(clEnqueueNDRangeKernel(opencl->queue, opencl->kernel, 2, NULL, size, NULL, 0, NULL, NULL));
  CHECK(clEnqueueReleaseGLObjects(opencl->queue, 1, &opencl->image, 0, NULL, NULL));

  GLubyte pixels[kSide][kSide][4];
  glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
  CHECK(glGetError());
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      const GLubyte* pixel = pixels[y][x];
      require(pixel[0] == x && pixel[1] == y && pixel[2] == blue && pixel[3] == 255,
              "OpenGL read a wrong pixel");
    }
  }
}

int main(int argc, char** argv) {
  cl_device_id device;
  cl_context context = start_both(first_platform(), &device);

  GLuint texture;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, kSide, kSide);

  cl_int code;
  OpenCl opencl = {.kernel = build_kernel(context, kSource)};
  opencl.queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
  check(code, "clCreateCommandQueueWithProperties");
  opencl.image =
      clCreateFromGLTexture(context, CL_MEM_WRITE_ONLY, GL_TEXTURE_2D, 0, texture, &code);
  check(code, "clCreateFromGLTexture");
  CHECK(clSetKernelArg(opencl.kernel, 0, sizeof(cl_mem), &opencl.image));

  play(argc, argv, paint_and_read, &opencl);

  // OpenCL's objects go before OpenGL's.
  CHECK(clFinish(opencl.queue));
  CHECK(clReleaseMemObject(opencl.image));
  CHECK(clReleaseKernel(opencl.kernel));
  CHECK(clReleaseCommandQueue(opencl.queue));
  CHECK(clReleaseContext(context));
  return EXIT_SUCCESS;
}
