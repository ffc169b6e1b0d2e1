// A plain OpenCL 1.2 program that puts a picture through a twirl and a zoom blur, and writes the
// result as a binary PPM file. Given no picture, it draws a Julia set.
//
//   cc image_filter.c -lOpenCL -o image_filter && ./image_filter OUTPUT.ppm [INPUT.ppm]

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { kDrawnWidth = 640, kDrawnHeight = 400, kLargestSide = 16384 };

static const char* const kSource =
    "kernel void draw(write_only image2d_t out) {\n"
    "  const int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "  float2 z = convert_float2(2 * at - get_image_dim(out)) / get_image_height(out);\n"
    "  int steps = 0;\n"
    "  for (; steps < 64 && dot(z, z) < 4; ++steps) {\n"
    "    z = (float2)(z.x * z.x - z.y * z.y - 0.8f, 2 * z.x * z.y + 0.156f);\n"
    "  }\n"
    "  const float4 phases = (float4)(3, 3.6f, 4.2f, 0);\n"
    "  write_imagef(out, at, 0.5f + 0.5f * native_cos(0.12f * steps + phases));\n"
    "}\n"
    "\n"
    "// The texture unit blends the four nearest pixels, and mirrors the picture past its edges.\n"
    "constant sampler_t smooth =\n"
    "    CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;\n"
    "\n"
    "kernel void twirl(read_only image2d_t in, write_only image2d_t out) {\n"
    "  const int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "  const float2 size = convert_float2(get_image_dim(out));\n"
    "  const float2 arm = convert_float2(at) + 0.5f - size / 2;\n"
    "  const float reach = fast_length(arm) / size.y;\n"
    "  const float angle = 2 * native_exp(-8 * reach * reach);\n"
    "  const float2 across = (float2)(-arm.y, arm.x);\n"
    "  const float2 turned = arm * native_cos(angle) + across * native_sin(angle);\n"
    "  float4 sum = 0;\n"
    "  for (int tap = 0; tap < 8; ++tap) {\n"
    "    sum += read_imagef(in, smooth, 0.5f + turned / size * (1 + 0.01f * tap * reach));\n"
    "  }\n"
    "  write_imagef(out, at, sum / 8);\n"
    "}\n";

typedef struct {
  size_t width;
  size_t height;
  cl_uchar4* pixels;
} Picture;

static void require(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "%s\n", complaint);
  exit(EXIT_FAILURE);
}

static void check(cl_int code, const char* step) {
  if (code == CL_SUCCESS) return;
  fprintf(stderr, "%s failed with OpenCL error %d\n", step, code);
  exit(EXIT_FAILURE);
}

static Picture blank_picture(size_t width, size_t height) {
  const Picture picture = {width, height, calloc(width * height, sizeof(cl_uchar4))};
  require(picture.pixels != NULL, "There is no memory for the picture");
  return picture;
}

/// The next number of a PPM header, with the one space after it.
static size_t read_number(FILE* file) {
  int next = fgetc(file);
  for (int comment = 0; next != EOF && (comment || next < '0' || next > '9'); next = fgetc(file)) {
    comment = next == '#' || (comment && next != '\n');
  }
  size_t number = 0;
  for (; next >= '0' && next <= '9' && number <= kLargestSide; next = fgetc(file)) {
    number = 10 * number + (size_t)(next - '0');
  }
  require(number > 0 && number <= kLargestSide, "The input has a bad header");
  return number;
}

static Picture load(const char* path) {
  FILE* file = fopen(path, "rb");
  require(file != NULL, "The input cannot be opened");
  require(fgetc(file) == 'P', "The input is not a PPM file");
  require(read_number(file) == 6, "The input is not a binary PPM file");
  const size_t width = read_number(file);
  const Picture picture = blank_picture(width, read_number(file));
  require(read_number(file) == 255, "The input does not have 8 bits a channel");
  for (size_t i = 0; i < picture.width * picture.height; ++i) {
    require(fread(&picture.pixels[i], 3, 1, file) == 1, "The input ends early");
  }
  fclose(file);
  return picture;
}

static void save(const Picture* picture, const char* path) {
  FILE* file = fopen(path, "wb");
  require(file != NULL, "The output cannot be created");
  fprintf(file, "P6\n%zu %zu\n255\n", picture->width, picture->height);
  for (size_t i = 0; i < picture->width * picture->height; ++i) {
    require(fwrite(&picture->pixels[i], 3, 1, file) == 1, "The output cannot be written");
  }
  require(fclose(file) == 0, "The output cannot be written");
}

static cl_mem make_image(cl_context context, cl_mem_flags flags, const Picture* picture) {
  const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  const cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                                     .image_width = picture->width,
                                     .image_height = picture->height};
  void* contents = flags & CL_MEM_COPY_HOST_PTR ? picture->pixels : NULL;
  cl_int code = CL_SUCCESS;
  cl_mem image = clCreateImage(context, flags, &format, &description, contents, &code);
  check(code, "Making an image");
  return image;
}

/// Runs a kernel that takes `count` images, once for each pixel.
static void run(cl_command_queue queue, cl_program program, const char* name, const cl_mem* images,
                cl_uint count, const size_t* size) {
  cl_int code = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(program, name, &code);
  check(code, "Making a kernel");
  for (cl_uint i = 0; i < count; ++i) {
    check(clSetKernelArg(kernel, i, sizeof(cl_mem), (const void*)&images[i]),
          "Setting an argument");
  }
  check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL), "A launch");
  clReleaseKernel(kernel);
}

static void filter(Picture* picture, int has_contents) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  cl_int code = CL_SUCCESS;
  check(clGetPlatformIDs(1, &platform, NULL), "Finding a platform");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "Finding a device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
  check(code, "Making a context");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
  check(code, "Making a queue");
  const char* source = kSource;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
  check(code, "Making the program");
  check(clBuildProgram(program, 1, &device, "", NULL, NULL), "The build");

  const cl_mem images[] = {
      make_image(context, has_contents ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE, picture),
      make_image(context, CL_MEM_WRITE_ONLY, picture)};
  const size_t origin[] = {0, 0, 0};
  const size_t size[] = {picture->width, picture->height, 1};
  if (!has_contents) run(queue, program, "draw", images, 1, size);
  run(queue, program, "twirl", images, 2, size);
  check(clEnqueueReadImage(queue, images[1], CL_TRUE, origin, size, 0, 0, picture->pixels, 0, NULL,
                           NULL),
        "Reading the result");

  clReleaseMemObject(images[0]);
  clReleaseMemObject(images[1]);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
}

int main(int count, char** arguments) {
  require(count == 2 || count == 3, "Usage: image_filter OUTPUT.ppm [INPUT.ppm]");
  Picture picture = count == 3 ? load(arguments[2]) : blank_picture(kDrawnWidth, kDrawnHeight);
  filter(&picture, count == 3);
  save(&picture, arguments[1]);
  printf("Wrote %zu by %zu pixels to %s\n", picture.width, picture.height, arguments[1]);
  free(picture.pixels);
  return EXIT_SUCCESS;
}
