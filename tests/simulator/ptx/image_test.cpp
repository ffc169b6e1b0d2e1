#include <bit>

#include "tests/simulator/ptx/machine.hpp"

namespace culvert::simulator::ptx {
namespace {

using testing::ElementsAre;

/// Handle 1 is a texture, and handle 2 a surface, of the same 4 by 2 floats.
class Images : public Machine {
 protected:
  Images() {
    const Image image{.data = reinterpret_cast<std::byte*>(texels.data()),
                      .width = 4,
                      .height = 2,
                      .row_pitch = 16,
                      .slice_pitch = 32,
                      .dimensions = 2,
                      .kind = ChannelKind::kFloat,
                      .channel_bytes = 4};
    textures[1] = {.image = image};
    textures[1].address_modes.fill(AddressMode::kClamp);
    surfaces[2] = image;
  }

  /// The first channel at `coordinates`; `form` is the geometry and the types.
  uint32_t read_bits(const std::string& coordinates, const std::string& form) {
    return word_after("mov.u64 d0, 1; tex." + form + " {r0, r1, r2, r3}, [d0, {" + coordinates +
                      "}];");
  }
  float read(const std::string& coordinates, const std::string& form = "2d.v4.f32.f32") {
    return std::bit_cast<float>(read_bits(coordinates, form));
  }

  std::array<float, 8> texels = {1, 2, 3, 4, 10, 20, 30, 40};
};

TEST_F(Images, EveryAddressModeMapsOutsideCoordinates) {
  textures[1].normalized_coordinates = true;
  textures[1].border_color[0] = -7;
  const auto outside = [&](AddressMode mode) {
    textures[1].address_modes.fill(mode);
    return std::array{read("-0.3, 0.0"), read("1.1, 0.75")};
  };
  EXPECT_THAT(outside(AddressMode::kClamp), ElementsAre(1, 40));
  EXPECT_THAT(outside(AddressMode::kWrap), ElementsAre(3, 10));
  EXPECT_THAT(outside(AddressMode::kMirror), ElementsAre(2, 40));
  EXPECT_THAT(outside(AddressMode::kBorder), ElementsAre(-7, -7));
  textures[1].normalized_coordinates = false;
  EXPECT_EQ(outside(AddressMode::kWrap)[0], 1);
}

TEST_F(Images, FilterWeightsHaveEightBits) {
  textures[1].linear_filter = true;
  EXPECT_EQ(read("1.0, 1.0"), (1 + 2 + 10 + 20) / 4.0F);
  EXPECT_EQ(read("0.6, 0.5"), 1 + 26 / 256.0F);
  EXPECT_EQ(read("2, 1", "2d.v4.f32.s32"), 30);
}

TEST_F(Images, LayersAreClampedAndNeverBlended) {
  Image& image = textures[1].image;
  image = {image.data, 4, 1, 2, 16, 16, 1, true, false, ChannelKind::kFloat, 4, 1};
  textures[1].linear_filter = true;
  EXPECT_EQ(read("0, 2.0", "a1d.v4.f32.f32"), 2.5);
  EXPECT_EQ(read("9, 2.0", "a1d.v4.f32.f32"), 25);
  EXPECT_EQ(word_after("mov.u64 d0, 1; txq.array_size.b32 r0, [d0];"), 2);
}

TEST_F(Images, VolumesBlendBetweenSlices) {
  Image& image = textures[1].image;
  image = {image.data, 2, 2, 2, 8, 16, 3, false, false, ChannelKind::kFloat, 4, 1};
  textures[1].linear_filter = true;
  EXPECT_EQ(read("1.5, 1.5, 0.75, 0.0", "3d.v4.f32.f32"), 13);
}

TEST_F(Images, ChannelsAreConvertedByFormat) {
  const auto first_channel = [&](ChannelKind kind, int bytes, uint32_t bits) {
    texels[0] = std::bit_cast<float>(bits);
    textures[1].image.kind = kind;
    textures[1].image.channel_bytes = bytes;
    return read("0.0, 0.0");
  };
  EXPECT_EQ(first_channel(ChannelKind::kUnsigned, 1, 51), 0.2F);
  EXPECT_EQ(first_channel(ChannelKind::kSigned, 2, 0x8000), -1);
  EXPECT_EQ(first_channel(ChannelKind::kFloat, 2, 0xc100), -2.5);
  textures[1].srgb = true;
  EXPECT_NEAR(first_channel(ChannelKind::kUnsigned, 1, 128), 0.2158605, 1e-6);
  textures[1].read_as_integer = true;
  first_channel(ChannelKind::kSigned, 1, 0xfe);
  EXPECT_EQ(read_bits("0, 0", "2d.v4.s32.s32"), -2U);
}

TEST_F(Images, LinearMemoryReadsZeroOutside) {
  Image& image = textures[1].image;
  image = {image.data, 8, 1, 1, 32, 32, 1, false, true, ChannelKind::kFloat, 4, 1};
  EXPECT_EQ(read("7", "1d.v4.f32.s32"), 40);
  EXPECT_EQ(read("8", "1d.v4.f32.s32"), 0);
}

TEST_F(Images, SurfacesCountBytesAndObeyTheirOutsideRule) {
  const auto load = [&](const std::string& rule, const std::string& place) {
    return "mov.u64 d0, 2; suld.b.2d.b32." + rule + " {r0}, [d0, {" + place + "}];";
  };
  EXPECT_EQ(std::bit_cast<float>(word_after(load("trap", "8, 1"))), 30);
  EXPECT_EQ(std::bit_cast<float>(word_after(load("clamp", "16, -1"))), 4);
  EXPECT_EQ(word_after(load("zero", "16, 0")), 0);
  EXPECT_EQ(fault_of(load("trap", "0, 2")).kind, FaultKind::kIllegalAddress);
  EXPECT_EQ(fault_of(load("zero", "2, 0")).kind, FaultKind::kMisalignedAddress);

  EXPECT_FALSE(try_run(R"(
      mov.u64 d0, 2; mov.f32 r0, 0.5; mov.f32 r1, 0.25;
      sust.b.2d.v2.b32.zero [d0, {8, 0}], {r0, r1}; sust.b.2d.b32.zero [d0, {16, 0}], {r0};)"));
  EXPECT_THAT(texels, ElementsAre(1, 2, 0.5, 0.25, 10, 20, 30, 40));
}

TEST_F(Images, AFormattedStoreConverts) {
  surfaces[2].kind = ChannelKind::kUnorm;
  surfaces[2].channel_bytes = 1;
  surfaces[2].channels = 4;
  EXPECT_FALSE(try_run(R"(
      mov.u64 d0, 2; mov.f32 r0, 0.2; mov.f32 r1, -1.0; mov.f32 r2, 9.0;
      sust.p.2d.v4.b32.trap [d0, {1, 0}], {r0, r1, r2, r0};)"));
  EXPECT_EQ(std::bit_cast<uint32_t>(texels[1]), 0x33ff0033);
}

TEST_F(Images, AWrongHandleOrGeometryIsAFault) {
  EXPECT_EQ(fault_of("mov.u64 d0, 2; txq.width.b32 r0, [d0];").kind,
            FaultKind::kIllegalInstruction);
  EXPECT_EQ(fault_of("mov.u64 d0, 2; suld.b.1d.b32.trap {r0}, [d0, {0}];").kind,
            FaultKind::kIllegalInstruction);
}

}  // namespace
}  // namespace culvert::simulator::ptx
