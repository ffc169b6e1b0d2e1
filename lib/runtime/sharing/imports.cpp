#include "lib/runtime/sharing/imports.hpp"

#include "lib/cuda/external.hpp"
#include "lib/support/retry.hpp"

namespace culvert::runtime {
namespace {

class Import final : public Loan {
 public:
  template <typename... What>
  Import(Context& context, std::size_t device_index, int descriptor, const What&... what)
      : Loan(context, device_index, Lender::vulkan), memory_(gpu(), descriptor, what...) {
    move_to(memory_.place());
  }

 private:
  ~Import() override {
    if (memory_.place().array == nullptr) return;
    const cuda::Views views = move_to({});
    retry_until_allocated([&] { gpu().release_later([views] { views.destroy(); }); });
  }

  cuda::ExternalMemory memory_;
};

}  // namespace

Ref<Loan> import_bytes(Context& context, std::size_t device_index, int descriptor,
                       std::size_t size) {
  return make_ref<Import>(context, device_index, descriptor, size);
}

Ref<Loan> import_tiled_image(Context& context, std::size_t device_index, int descriptor,
                             const ImageFormat& format, const ImageShape& shape) {
  return make_ref<Import>(context, device_index, descriptor, shape.in_array(format.in_array()));
}

Ref<Loan> borrow_from_cuda(Context& context, const void* pointer, std::size_t size) {
  const cuda::Place place = cuda::classify(pointer, size);
  require(place.kind == cuda::Place::Kind::device, CL_INVALID_VALUE,
          "the {} bytes at {} do not lie in one allocation of device or managed memory", size,
          pointer);
  for (std::size_t index = 0; index < context.devices().size(); ++index) {
    if (context.gpu(index).owns(place.address)) {
      return make_ref<Loan>(context, index, Loan::Lender::cuda, place);
    }
  }
  fail(CL_INVALID_VALUE, "{} is not in the primary context of any of the context's devices",
       pointer);
}

}  // namespace culvert::runtime
