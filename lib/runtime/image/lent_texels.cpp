// Texels in an array that another API owns.

#include "lib/runtime/image/texels.hpp"

namespace culvert::runtime {
namespace {

class LentTexels final : public Texels {
 public:
  explicit LentTexels(Loan& loan) : loan_(loan) {}

  void reserve(std::size_t device_index, const cuda::Stream*) override {
    loan_->require_device(device_index);
  }

  cuda::Place for_transfer(Submission& submission, const Box& box, Access) override {
    return box.in(loan_->use(submission));
  }

  std::uint64_t for_kernel(Submission& submission, Access access) override {
    loan_->use(submission);
    if (access == Access::read) return 0;
    return loan_->with_views([&](cuda::Views& views) { return views.surface(submission.gpu()); });
  }

  void bind_textures(Submission& submission, const ImageFormat& format, TextureSlots slots,
                     binary::ImageDescriptor& descriptor) override {
    loan_->with_views([&](cuda::Views& views) {
      fill_slots(submission.gpu(), views, format, slots, descriptor);
    });
  }

  bool has_surface() const noexcept override { return true; }
  bool converts_colors() const noexcept override { return loan_->lender() != Loan::Lender::opengl; }

  // There is no place on the host, so a map never asks for these.
  cuda::Place on_host() const noexcept override { return {cuda::Place::Kind::pageable}; }
  void fetch_to_host(Submission&, const Box&) override {}
  void publish_from_host(Submission&, const Box&) override {}

  cuda::Fences unfinished_uses() override { return loan_->unfinished_uses(); }

 private:
  Ref<Loan> loan_;
};

}  // namespace

Ref<Texels> Texels::on_loan(Loan& loan) {
  return make_ref<LentTexels>(loan);
}

}  // namespace culvert::runtime
