#pragma once

// The instructions that reach textures and surfaces. LLVM has intrinsics for them, but takes those
// for textures to read memory that any store may change, and lacks the forms used for surfaces.

#include "lib/builtins/types.hpp"

/// How CUDA holds an image. One of a single dimension is a plane of one row.
enum class Geometry { buffer, plane, layers, volume };

namespace ptx {

/// One lookup. A layer is an index, whatever the type of the other coordinates.
///
/// With floats, the texture's sampler applies. Naming level 0 spares the instruction the register
/// in which the assembler would otherwise pass a level. With integers, nothing is filtered or
/// clamped, and a texel outside the image is zero.
template <typename Channel, typename Coordinate>
struct Texture;

#define TEX(Channel, form, address, ...)            \
  Channel r, g, b, a;                               \
  asm("tex." form " {%0, %1, %2, %3}, " address ";" \
      : "=r"(r), "=r"(g), "=r"(b), "=r"(a)          \
      : "r"(texture), __VA_ARGS__);                 \
  return (Vector<Channel, 4>)(r, g, b, a)

#define TEXTURE(Channel, Coordinate, types, mode, level)                                          \
  template <>                                                                                     \
  struct Texture<Channel, Coordinate> {                                                           \
    static Vector<Channel, 4> buffer(ulong texture, Coordinate x) {                               \
      TEX(Channel, mode "1d.v4." types, "[%4, {%5}]" level, "r"(x));                              \
    }                                                                                             \
    static Vector<Channel, 4> plane(ulong texture, Coordinate x, Coordinate y) {                  \
      TEX(Channel, mode "2d.v4." types, "[%4, {%5, %6}]" level, "r"(x), "r"(y));                  \
    }                                                                                             \
    static Vector<Channel, 4> layers(ulong texture, Coordinate x, Coordinate y, int z) {          \
      TEX(Channel, mode "a2d.v4." types, "[%4, {%7, %5, %6, %6}]" level, "r"(x), "r"(y), "r"(z)); \
    }                                                                                             \
    static Vector<Channel, 4> volume(ulong texture, Coordinate x, Coordinate y, Coordinate z) {   \
      TEX(Channel, mode "3d.v4." types, "[%4, {%5, %6, %7, %7}]" level, "r"(x), "r"(y), "r"(z));  \
    }                                                                                             \
  }

#define TEXTURES(Channel, type)                                   \
  TEXTURE(Channel, float, type ".f32", "level.", ", 0f00000000"); \
  TEXTURE(Channel, int, type ".s32", "", "")

TEXTURES(float, "f32");
TEXTURES(int, "s32");
TEXTURES(uint, "u32");

#undef TEXTURES
#undef TEXTURE
#undef TEX

/// Outside the surface, a load gives zero and a store does nothing. Loads bypass the L1 cache,
/// which does not see stores to surfaces.
template <Geometry kGeometry>
struct Surface;

#define SULD(geometry, type, texel, address, ...)                                            \
  asm volatile("suld.b." geometry ".cg." type ".zero " texel ", " address ";"                \
               : __VA_ARGS__                                                                 \
               : [surface] "r"(surface), [x] "r"(at.x * bytes), [y] "r"(at.y), [z] "r"(at.z) \
               : "memory")

#define SUST(form, address, texel, first, ...)                                                     \
  asm volatile("sust." form ".zero " address ", " texel ";"                                        \
               :                                                                                   \
               : __VA_ARGS__, [surface] "r"(surface), [x] "r"(first), [y] "r"(at.y), [z] "r"(at.z) \
               : "memory")

#define SURFACE(name, geometry, address)                                                           \
  template <>                                                                                      \
  struct Surface<Geometry::name> {                                                                 \
    static uint4 load(ulong surface, int3 at, int bytes) {                                         \
      uint a = 0, b = 0, c = 0, d = 0;                                                             \
      ushort small = 0;                                                                            \
      if (bytes == 16) {                                                                           \
        SULD(geometry, "v4.b32", "{%0, %1, %2, %3}", address, "=r"(a), "=r"(b), "=r"(c), "=r"(d)); \
      } else if (bytes == 8) {                                                                     \
        SULD(geometry, "v2.b32", "{%0, %1}", address, "=r"(a), "=r"(b));                           \
      } else if (bytes == 4) {                                                                     \
        SULD(geometry, "b32", "{%0}", address, "=r"(a));                                           \
      } else if (bytes == 2) {                                                                     \
        SULD(geometry, "b16", "{%0}", address, "=r"(small));                                       \
      } else {                                                                                     \
        SULD(geometry, "b8", "{%0}", address, "=r"(small));                                        \
      }                                                                                            \
      return (uint4)(a | small, b, c, d);                                                          \
    }                                                                                              \
    static void store(ulong surface, int3 at, int bytes, uint4 bits) {                             \
      const int x = at.x * bytes;                                                                  \
      if (bytes == 16) {                                                                           \
        SUST("b." geometry ".v4.b32", address, "{%0, %1, %2, %3}", x, "r"(bits.x), "r"(bits.y),    \
             "r"(bits.z), "r"(bits.w));                                                            \
      } else if (bytes == 8) {                                                                     \
        SUST("b." geometry ".v2.b32", address, "{%0, %1}", x, "r"(bits.x), "r"(bits.y));           \
      } else if (bytes == 4) {                                                                     \
        SUST("b." geometry ".b32", address, "{%0}", x, "r"(bits.x));                               \
      } else if (bytes == 2) {                                                                     \
        SUST("b." geometry ".b16", address, "{%0}", x, "r"(ushort(bits.x)));                       \
      } else {                                                                                     \
        SUST("b." geometry ".b8", address, "{%0}", x, "r"(ushort(bits.x)));                        \
      }                                                                                            \
    }                                                                                              \
    /** Has the hardware convert a colour to the surface's format. */                              \
    static void store_color(ulong surface, int3 at, uint4 color) {                                 \
      SUST("p." geometry ".v4.b32", address, "{%0, %1, %2, %3}", at.x, "r"(color.x), "r"(color.y), \
           "r"(color.z), "r"(color.w));                                                            \
    }                                                                                              \
  }

SURFACE(plane, "2d", "[%[surface], {%[x], %[y]}]");
SURFACE(layers, "a2d", "[%[surface], {%[z], %[x], %[y], %[y]}]");
SURFACE(volume, "3d", "[%[surface], {%[x], %[y], %[z], %[z]}]");

#undef SURFACE
#undef SUST
#undef SULD

}  // namespace ptx
