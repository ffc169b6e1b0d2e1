// Every kind of OpenGL image in every format of the extension's table, read and written by kernels.

#include <fmt/core.h>

#include <cmath>

#include "tests/sharing/opengl.hpp"

namespace culvert::test {
namespace {

/// The formats of one channel type, with one, two and four channels.
struct Family {
  cl_channel_type type;
  std::array<GLenum, 3> formats;
  GLenum transfer;  ///< The type of the values that OpenGL is given.
  int lowest;
  float step;
};

constexpr Family kFamilies[] = {
    {CL_UNORM_INT8, {GL_R8, GL_RG8, GL_RGBA8}, GL_FLOAT, 0, 2 / 255.0F},
    {CL_UNORM_INT8, {0, 0, GL_SRGB8_ALPHA8}, GL_FLOAT, 0, 2 / 255.0F},
    {CL_UNORM_INT16, {GL_R16, GL_RG16, GL_RGBA16}, GL_FLOAT, 0, 600 / 65535.0F},
    {CL_SNORM_INT8, {GL_R8_SNORM, GL_RG8_SNORM, GL_RGBA8_SNORM}, GL_FLOAT, -50, 2 / 127.0F},
    {CL_SNORM_INT16, {GL_R16_SNORM, GL_RG16_SNORM, GL_RGBA16_SNORM}, GL_FLOAT, -50, 600 / 32767.0F},
    {CL_HALF_FLOAT, {GL_R16F, GL_RG16F, GL_RGBA16F}, GL_FLOAT, -50, 0.25F},
    {CL_FLOAT, {GL_R32F, GL_RG32F, GL_RGBA32F}, GL_FLOAT, -50, 1.1F},
    {CL_UNSIGNED_INT8, {GL_R8UI, GL_RG8UI, GL_RGBA8UI}, GL_UNSIGNED_INT, 0, 2},
    {CL_UNSIGNED_INT16, {GL_R16UI, GL_RG16UI, GL_RGBA16UI}, GL_UNSIGNED_INT, 0, 600},
    {CL_UNSIGNED_INT32, {GL_R32UI, GL_RG32UI, GL_RGBA32UI}, GL_UNSIGNED_INT, 0, 100000},
    {CL_SIGNED_INT8, {GL_R8I, GL_RG8I, GL_RGBA8I}, GL_INT, -50, 2},
    {CL_SIGNED_INT16, {GL_R16I, GL_RG16I, GL_RGBA16I}, GL_INT, -50, 600},
    {CL_SIGNED_INT32, {GL_R32I, GL_RG32I, GL_RGBA32I}, GL_INT, -50, 100000},
};

struct Kind {
  const char* name;
  GLenum target;
  std::array<GLsizei, 3> size;  ///< As OpenGL counts it, at the level that is shared.
  const char* options;
  GLint level = 0;
  GLint base_level = 0;
  GLint smaller_levels = 0;  ///< Beyond the one that is shared.
  bool is_mutable = false;
};

void PrintTo(const Kind& kind, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << kind.name;
}

constexpr GLenum kFace = GL_TEXTURE_CUBE_MAP_NEGATIVE_Y;

int snorm_bits(const Family& family) {
  if (family.type == CL_SNORM_INT8) return 8;
  return family.type == CL_SNORM_INT16 ? 16 : 0;
}

/// Its values are passed as four words for each texel, whatever the format.
class Picture {
 public:
  Picture(const Kind& kind, const Family& family, GLenum format)
      : kind_(kind),
        layout_(family.transfer == GL_FLOAT ? GL_RGBA : GL_RGBA_INTEGER),
        transfer_(family.transfer),
        snorm_bits_(snorm_bits(family)),
        face_(kind.target == kFace ? kFace - GL_TEXTURE_CUBE_MAP_POSITIVE_X : 0) {
    const auto [width, height, depth] = kind.size;
    const GLsizei levels = kind.level + 1 + kind.smaller_levels;
    GLenum target = kind.target == kFace ? GL_TEXTURE_CUBE_MAP : kind.target;
    if (target == GL_RENDERBUFFER) {
      // A renderbuffer is filled and read through a texture.
      glCreateRenderbuffers(1, &renderbuffer_);
      glNamedRenderbufferStorage(renderbuffer_, format, width, height);
      target = GL_TEXTURE_2D;
    }
    glCreateTextures(target, 1, &texture_);
    if (kind.is_mutable) {
      glBindTexture(target, texture_);
      glTexImage3D(target, 0, format, width, height, depth, 0, layout_, transfer_, nullptr);
    } else if (target == GL_TEXTURE_1D) {
      glTextureStorage1D(texture_, levels, format, width << kind.level);
    } else if (depth == 1) {
      glTextureStorage2D(texture_, levels, format, width << kind.level, height << kind.level);
    } else {
      glTextureStorage3D(texture_, levels, format, width << kind.level, height << kind.level,
                         target == GL_TEXTURE_3D ? depth << kind.level : depth);
    }
    glTextureParameteri(texture_, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTextureParameteri(texture_, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glTextureParameteri(texture_, GL_TEXTURE_BASE_LEVEL, kind.base_level);
  }
  ~Picture() {
    glDeleteTextures(1, &texture_);
    glDeleteRenderbuffers(1, &renderbuffer_);
  }

  Memory share(cl_context context, cl_mem_flags flags) const {
    if (renderbuffer_ != 0) {
      return create(clCreateFromGLRenderbuffer, context, flags, renderbuffer_);
    }
    return create(clCreateFromGLTexture, context, flags, kind_.target, kind_.level, texture_);
  }

  void write(const std::vector<cl_uint>& words) const {
    const auto put_snorm = [&]<typename Value>(GLenum type, Value highest) {
      std::vector<Value> stored(words.size());
      std::ranges::transform(words, stored.begin(), [&](cl_uint word) {
        return static_cast<Value>(std::lround(std::bit_cast<float>(word) * highest));
      });
      put(type, stored.data());
    };
    if (snorm_bits_ == 8) put_snorm(GL_BYTE, cl_char{CL_CHAR_MAX});
    if (snorm_bits_ == 16) put_snorm(GL_SHORT, cl_short{CL_SHRT_MAX});
    if (snorm_bits_ == 0) put(transfer_, words.data());
  }

  std::vector<cl_uint> read() const {
    if (renderbuffer_ != 0) copy(texture_, GL_TEXTURE_2D, renderbuffer_, GL_RENDERBUFFER);
    const auto [width, height, depth] = kind_.size;
    std::vector<cl_uint> words(4 * width * height * depth);
    const auto get = [&]<typename Value>(GLenum type, std::vector<Value>& values) {
      glGetTextureSubImage(texture_, kind_.level, 0, 0, face_, width, height, depth, layout_, type,
                           values.size() * sizeof(Value), values.data());
    };
    // NVIDIA's OpenGL makes floats of these by the rule that OpenGL 4.2 replaced.
    const auto get_snorm = [&]<typename Value>(GLenum type, Value highest) {
      std::vector<Value> stored(words.size());
      get(type, stored);
      std::ranges::transform(stored, words.begin(), [&](Value value) {
        return std::bit_cast<cl_uint>(static_cast<float>(value) / highest);
      });
    };
    if (snorm_bits_ == 8) get_snorm(GL_BYTE, cl_char{CL_CHAR_MAX});
    if (snorm_bits_ == 16) get_snorm(GL_SHORT, cl_short{CL_SHRT_MAX});
    if (snorm_bits_ == 0) get(transfer_, words);
    return words;
  }

 private:
  void put(GLenum type, const void* values) const {
    const auto [width, height, depth] = kind_.size;
    if (kind_.target == GL_TEXTURE_1D) {
      glTextureSubImage1D(texture_, kind_.level, 0, width, layout_, type, values);
    } else if (depth == 1 && face_ == 0) {
      glTextureSubImage2D(texture_, kind_.level, 0, 0, width, height, layout_, type, values);
    } else {
      glTextureSubImage3D(texture_, kind_.level, 0, 0, face_, width, height, depth, layout_, type,
                          values);
    }
    if (renderbuffer_ != 0) copy(renderbuffer_, GL_RENDERBUFFER, texture_, GL_TEXTURE_2D);
  }

  void copy(GLuint to, GLenum to_target, GLuint from, GLenum from_target) const {
    glCopyImageSubData(from, from_target, 0, 0, 0, 0, to, to_target, 0, 0, 0, 0, kind_.size[0],
                       kind_.size[1], 1);
  }

  const Kind& kind_;
  GLenum layout_;
  GLenum transfer_;
  int snorm_bits_;
  GLint face_;
  GLuint texture_ = 0;
  GLuint renderbuffer_ = 0;
};

std::vector<cl_uint> pattern(const Family& family, std::size_t count, int seed) {
  std::vector<cl_uint> words(count);
  for (std::size_t index = 0; index < count; ++index) {
    const float value = family.step * (family.lowest + static_cast<int>((index * 7 + seed) % 101));
    words[index] =
        family.transfer == GL_FLOAT ? std::bit_cast<cl_uint>(value) : static_cast<cl_int>(value);
  }
  return words;
}

std::vector<cl_uint> from_srgb(std::vector<cl_uint> words) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    const auto value = std::bit_cast<float>(words[index]);
    const float linear =
        value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
    if (index % 4 != 3) words[index] = std::bit_cast<cl_uint>(linear);
  }
  return words;
}

testing::AssertionResult same_channels(const std::vector<cl_uint>& actual,
                                       const std::vector<cl_uint>& expected, const Family& family,
                                       std::size_t channels, float tolerance = 1e-5F) {
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const float distance =
        std::abs(std::bit_cast<float>(actual[index]) - std::bit_cast<float>(expected[index]));
    if (index % 4 >= channels || actual[index] == expected[index]) continue;
    if (family.transfer == GL_FLOAT && distance <= tolerance) continue;
    return testing::AssertionFailure()
           << fmt::format("word {} is {:#x}, not {:#x}", index, actual[index], expected[index]);
  }
  return testing::AssertionSuccess();
}

class GlImages : public WithOpenGl, public testing::WithParamInterface<Kind> {
 protected:
  void exchange(cl_program program, const Family& family, std::size_t order) {
    const Kind& kind = GetParam();
    const GLenum format = family.formats[order];
    SCOPED_TRACE(fmt::format("internal format {:#x}", format));
    const bool srgb = format == GL_SRGB8_ALPHA8;
    const std::size_t channels = 1 << order;
    const auto [width, height, depth] = kind.size;
    const Range range{std::size_t(width), std::size_t(height), std::size_t(depth)};
    std::string suffix = family.transfer == GL_INT ? "i" : "ui";
    if (family.transfer == GL_FLOAT) suffix = "f";

    const Picture picture(kind, family, format);
    ASSERT_EQ(glGetError(), GLenum{GL_NO_ERROR});
    const Memory image = picture.share(context(), srgb ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE);
    const auto found = info<cl_image_format>(clGetImageInfo, image.get(), CL_IMAGE_FORMAT);
    constexpr cl_channel_order kOrders[] = {CL_R, CL_RG, CL_RGBA};
    EXPECT_EQ(found.image_channel_order, srgb ? CL_sRGBA : kOrders[order]);
    EXPECT_EQ(found.image_channel_data_type, family.type);

    // The second round shows that nothing is kept from an earlier acquire.
    for (const int round : {0, 1}) {
      const std::vector<cl_uint> given = pattern(family, 4 * width * height * depth, round);
      const std::vector<cl_uint> wanted = pattern(family, given.size(), round + 40);
      const Memory seen = make_buffer(given.size() * sizeof(cl_uint));
      const Memory colors = buffer_of(wanted);
      picture.write(given);
      acquire(image);
      run(make_kernel(program, ("take" + suffix).c_str()), range, image, seen);
      if (!srgb) run(make_kernel(program, ("put" + suffix).c_str()), range, image, colors);
      give_back(image);
      ASSERT_TRUE(same_channels(picture.read(), srgb ? given : wanted, family, channels))
          << "in OpenGL, in round " << round;
      ASSERT_TRUE(same_channels(read<cl_uint>(seen), srgb ? from_srgb(given) : given, family,
                                channels, srgb ? 4e-3F : 1e-5F))
          << "in the kernel, in round " << round;
    }
  }
};

TEST_P(GlImages, AreReadAndWrittenInEveryFormat) {
  const Program program = build(R"(
    #define HERE const int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0); \
      const size_t index = at.x + get_global_size(0) * (at.y + get_global_size(1) * at.z)
    #define KERNELS(suffix, type) \
      kernel void take##suffix(read_only IMAGE image, global type* out) { \
        HERE; out[index] = read_image##suffix(image, AT); \
      } \
      kernel void put##suffix(write_only IMAGE image, global type* in) { \
        HERE; write_image##suffix(image, AT, in[index]); \
      }
    KERNELS(f, float4) KERNELS(i, int4) KERNELS(ui, uint4))",
                                GetParam().options);
  for (const Family& family : kFamilies) {
    for (std::size_t order = 0; order < family.formats.size(); ++order) {
      if (family.formats[order] != 0) EXPECT_NO_THROW(exchange(program, family, order));
    }
  }
}

constexpr char kPlane[] = "-DIMAGE=image2d_t -DAT=at.xy";
constexpr char kLayers[] = "-DIMAGE=image2d_array_t -DAT=at";
constexpr char kVolume[] = "-DIMAGE=image3d_t -DAT=at";

INSTANTIATE_TEST_SUITE_P(
    Kinds, GlImages,
    testing::Values(
        Kind{"Plane", GL_TEXTURE_2D, {19, 7, 1}, kPlane},
        Kind{"Volume", GL_TEXTURE_3D, {9, 5, 3}, kVolume},
        Kind{"Renderbuffer", GL_RENDERBUFFER, {19, 7, 1}, kPlane},
        Kind{"Rectangle", GL_TEXTURE_RECTANGLE, {19, 7, 1}, kPlane},
        Kind{"Face", kFace, {9, 9, 1}, kPlane},
        Kind{"Layers", GL_TEXTURE_2D_ARRAY, {9, 5, 3}, kLayers},
        Kind{"Line", GL_TEXTURE_1D, {37, 1, 1}, "-DIMAGE=image1d_t -DAT=at.x"},
        Kind{"Lines", GL_TEXTURE_1D_ARRAY, {19, 4, 1}, "-DIMAGE=image1d_array_t -DAT=at.xy"},
        Kind{"Level", GL_TEXTURE_2D, {9, 5, 1}, kPlane, 2},
        Kind{"LevelOfLayers", GL_TEXTURE_2D_ARRAY, {9, 5, 3}, kLayers, 1},
        Kind{"LevelOfVolume", GL_TEXTURE_3D, {9, 5, 3}, kVolume, 1},
        Kind{"FirstLevelOfPlane", GL_TEXTURE_2D, {40, 36, 1}, kPlane, 0, 0, 2},
        Kind{"FirstLevelOfLayers", GL_TEXTURE_2D_ARRAY, {20, 18, 3}, kLayers, 0, 0, 2},
        Kind{"FirstLevelOfVolume", GL_TEXTURE_3D, {9, 18, 5}, kVolume, 0, 0, 2},
        Kind{"LevelOfFace", kFace, {9, 9, 1}, kPlane, 1, 0, 1},
        Kind{"MutableLayers", GL_TEXTURE_2D_ARRAY, {9, 5, 3}, kLayers, 0, 0, 0, true},
        Kind{"MutableVolume", GL_TEXTURE_3D, {9, 5, 3}, kVolume, 0, 0, 0, true},
        Kind{"LevelAboveBase", GL_TEXTURE_2D, {9, 5, 1}, kPlane, 2, 1}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace culvert::test
