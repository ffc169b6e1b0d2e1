#include "lib/runtime/image/image.hpp"

#include <algorithm>

#include "lib/cuda/copy.hpp"
#include "lib/runtime/memory/map_area.hpp"
#include "lib/runtime/trace/trace.hpp"

namespace culvert::runtime {
namespace {

/// A fill copies a tile of at most this size again and again, so that it reads from the L2 cache.
constexpr std::size_t kLargestTile = std::size_t{16} << 20;

binary::ImageDescriptor describe(const ImageFormat& format, const ImageShape& shape, bool written) {
  binary::ImageDescriptor descriptor = format.descriptor(written);
  descriptor.software_filter = format.needs_software_filter(shape.type.dimensions);
  descriptor.width = shape.size[0];
  descriptor.height = shape.size[1];
  descriptor.depth = shape.size[2];
  return descriptor;
}

}  // namespace

Ref<Image> Image::create(Context& context, Description description, const ImageFormat& format,
                         const ImageShape& shape, void* host_pointer) {
  context.gpu(0).require_healthy();
  Memory* parent = description.parent.get();
  Ref<Texels> texels;
  if (parent == nullptr) {
    texels = Texels::in_arrays(context, format, shape, description.flags, host_pointer);
    if (description.flags & CL_MEM_USE_HOST_PTR) description.host_pointer = host_pointer;
  } else {
    texels = parent->is_buffer() ? Texels::in_buffer(static_cast<Buffer&>(*parent), format, shape)
                                 : static_cast<Image&>(*parent).texels_;
    description.host_pointer = parent->description().host_pointer;
  }
  return make_ref<Image>(context, std::move(description), format, shape, std::move(texels));
}

Ref<Image> Image::on_loan(Description description, const ImageFormat& format,
                          const ImageShape& shape) {
  Loan& loan = *description.loan;
  return make_ref<Image>(loan.context(), std::move(description), format, shape,
                         Texels::on_loan(loan));
}

Ref<Image> Image::on_linear_loan(Description description, const ImageFormat& format,
                                 const ImageShape& shape, std::size_t offset) {
  Loan& loan = *description.loan;
  const auto buffer = make_ref<Buffer>(loan.context(), Description{.size = description.size},
                                       make_ref<Storage>(loan, offset + description.size), offset);
  return make_ref<Image>(loan.context(), std::move(description), format, shape,
                         Texels::in_buffer(*buffer, format, shape));
}

Image::Image(Context& context, Description description, const ImageFormat& format,
             const ImageShape& shape, Ref<Texels> texels)
    : Memory(context, std::move(description)),
      format_(format),
      shape_(shape),
      texels_(std::move(texels)),
      to_read_(describe(format, shape, false)),
      to_write_(describe(format, shape, true)) {
  if (texels_->converts_colors()) return;
  if (!texels_->has_surface()) to_write_.row_pitch = shape.row_pitch;
  // Only a surface converts colours, and a kernel expects one of all but a 1D image buffer.
  to_write_.plain = shape.type.value == CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

Image::~Image() {
  if (destructor_callbacks().empty()) return;
  cuda::Fences uses;
  or_log([&] { uses = texels_->unfinished_uses(); });
  texels_ = nullptr;
  announce_destruction(std::move(uses));
}

binary::ImageDescriptor Image::descriptor(Submission& submission, Access access,
                                          TextureSlots slots) {
  binary::ImageDescriptor descriptor = access == Access::read ? to_read_ : to_write_;
  descriptor.target = on_device(submission, access);
  if (access != Access::read) return descriptor;
  texels_->bind_textures(submission, format_, slots | 1, descriptor);
  if (descriptor.software_filter && (slots & binary::kLinearSlotBits)) descriptor.plain = 0;
  return descriptor;
}

void Image::fill(Submission& submission, const Box& box, const Pattern& texel) {
  const cuda::Place to = for_transfer(submission, box, Access::overwrite);
  const cuda::Extent& all = box.extent;
  if (to.kind != cuda::Place::Kind::array && (all.rows == 1 || to.row_pitch == all.bytes)) {
    return runtime::fill(submission, to, all.volume(), texel);
  }
  if (submission.observer != nullptr) submission.observer->note_bytes(all.volume());
  // CUDA cannot fill an array, but it can copy to one.
  cuda::Extent tile{all.bytes, std::min(all.rows, kLargestTile / all.bytes)};
  tile.slices = std::min(all.slices, kLargestTile / tile.volume());
  cuda::Stream& stream = submission.stream();
  cuda::Block block = submission.gpu().device_memory().acquire(tile.volume(), &stream);
  block.use_in(stream);
  cuda::fill(stream, block.address(), tile.volume(), texel.bytes());
  const cuda::Place from = cuda::Place{cuda::Place::Kind::device, block.address()}.packed(tile);
  for (std::size_t slice = 0; slice < all.slices; slice += tile.slices) {
    for (std::size_t row = 0; row < all.rows; row += tile.rows) {
      cuda::copy(stream, to.moved(0, row, slice), from,
                 {all.bytes, std::min(tile.rows, all.rows - row),
                  std::min(tile.slices, all.slices - slice)});
    }
  }
}

void Image::migrate(Submission& submission, cl_mem_migration_flags flags) {
  const bool discard = flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  const Box whole{
      .extent = {shape_.size[0] * format_.texel_bytes(), shape_.size[1], shape_.size[2]}};
  // A later map would fetch the texels again, so there is nothing to gain from the host.
  if (flags & CL_MIGRATE_MEM_OBJECT_HOST) return;
  for_transfer(submission, whole, discard ? Access::overwrite : Access::read);
}

cuda::Place Image::map(Queue& queue, const Command& command, const Box& box, cl_map_flags flags) {
  return texels_->on_host().address != 0 ? map_in_place(queue, command, box, flags)
                                         : map_temporary(queue, command, box, flags);
}

cuda::Place Image::map_in_place(Queue& queue, const Command& command, const Box& box,
                                cl_map_flags flags) {
  const cuda::Place mapped = box.in(texels_->on_host());
  Memory::map(
      queue, command, mapped.host_pointer(), flags,
      [this, box, flags](Submission& submission) {
        if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION)) texels_->fetch_to_host(submission, box);
      },
      [this, box](Submission& submission) { texels_->publish_from_host(submission, box); });
  return mapped;
}

cuda::Place Image::map_temporary(Queue& queue, const Command& command, const Box& box,
                                 cl_map_flags flags) {
  reserve(queue);
  const auto area = std::make_shared<MapArea>(context(), box.extent.volume());
  Memory::map(
      queue, command, area->pointer(), flags,
      [this, area, box, flags](Submission& submission) {
        if (flags & CL_MAP_WRITE_INVALIDATE_REGION) return;
        transfer(submission, area->use(submission).packed(box.extent),
                 for_transfer(submission, box, Access::read), box.extent);
      },
      [this, area, box](Submission& submission) {
        // The unmap may be for another device than the map was.
        texels_->reserve(submission.device_index(), nullptr);
        transfer(submission, for_transfer(submission, box, Access::overwrite),
                 area->use(submission).packed(box.extent), box.extent);
      });
  return cuda::pageable_place(area->pointer()).packed(box.extent);
}

}  // namespace culvert::runtime
