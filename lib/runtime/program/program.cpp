#include "lib/runtime/program/program.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "lib/binary/options.hpp"
#include "lib/binary/spirv.hpp"
#include "lib/compiler_client/client.hpp"
#include "lib/runtime/trace/trace.hpp"

namespace culvert::runtime {
namespace {

using binary::Action;
using binary::Verdict;
using Executables = std::vector<std::shared_ptr<LoadedProgram>>;

constexpr std::string_view kArgumentInfo = "-cl-kernel-arg-info";

bool asks_for_argument_info(const binary::Program& program) {
  return binary::options_or_defaults(program.options).argument_info;
}

Verdict run_job(binary::Job job, Program::Build& build) {
  const bool inputs_have_argument_info = std::ranges::any_of(job.inputs, asks_for_argument_info);
  const trace::BuildStep observed(job.action == Action::link ? "link" : "compile");
  std::string compiler_build = compiler_client::compiler_build();
  binary::Outcome outcome = compiler_client::compile(std::move(job), settings(), compiler_build);
  build.log = std::move(outcome.log);
  if (outcome.verdict == Verdict::success) {
    if (inputs_have_argument_info) outcome.program.options += fmt::format(" {}", kArgumentInfo);
    build.binary = std::make_shared<const binary::Program>(std::move(outcome.program));
    build.compiler_build = std::move(compiler_build);
    build.given = nullptr;
  }
  return outcome.verdict;
}

/// A program as the input of a job, whose key in the cache should not depend on old PTX.
binary::Program stored_part(const binary::Program& program) {
  return {program.kind, program.options, program.bitcode};
}

bool same_arguments(const binary::Kernel& one, const binary::Kernel& other) {
  const auto shape = [](const binary::Argument& argument) {
    return std::tie(argument.kind, argument.offset, argument.size, argument.type_name);
  };
  return std::ranges::equal(one.arguments, other.arguments, {}, shape, shape);
}

bool is_defined_alike(const binary::Kernel& kernel, const Executables& executables) {
  return std::ranges::all_of(executables, [&](const auto& executable) {
    if (!executable) return true;
    const binary::Kernel* other = executable->find(kernel.name);
    return other != nullptr && same_arguments(kernel, *other);
  });
}

}  // namespace

void Program::Build::take_binary_of(Build& other) noexcept {
  binary = std::move(other.binary);
  compiler_build = std::move(other.compiler_build);
  given = std::move(other.given);
}

std::string Program::Build::encoded() const {
  if (given) return *given;
  return binary ? binary::encode_program(*binary, compiler_build) : std::string();
}

Program::Program(Context& context, Origin origin, std::vector<std::size_t> devices,
                 std::string text)
    : context_(context),
      origin_(origin),
      devices_(std::move(devices)),
      text_(std::move(text)),
      builds_(context.devices().size()) {
  if (origin == Origin::il) {
    specialization_sizes_ = binary::summarize_spirv(text_).specialization_sizes;
  }
}

Program::Build Program::build_for(std::size_t device) const {
  const Lock lock(mutex_);
  return nearest_build(device);
}

const Program::Build& Program::nearest_build(std::size_t device) const {
  for (const Device* next = context_->devices()[device]; next != nullptr; next = next->parent()) {
    const std::optional<std::size_t> index = context_->index_of(*next);
    if (index && builds_[*index].status != CL_BUILD_NONE) return builds_[*index];
  }
  return builds_[device];
}

void Program::set_binary(std::size_t device, std::string_view bytes) {
  Build build{.compiler_build = compiler_client::compiler_build(),
              .given = std::make_shared<const std::string>(bytes)};
  build.binary =
      std::make_shared<const binary::Program>(binary::decode_program(bytes, build.compiler_build));
  const Lock lock(mutex_);
  builds_[device] = std::move(build);
}

void Program::specialize(std::uint32_t id, std::span<const std::byte> value) {
  const auto declared = specialization_sizes_.find(id);
  require(declared != specialization_sizes_.end(), CL_INVALID_SPEC_ID,
          "the module has no specialization constant {}", id);
  std::uint64_t bits = 0;
  require(value.size() == declared->second && value.size() <= sizeof bits, CL_INVALID_VALUE,
          "specialization constant {} has {} bytes, not {}", id, declared->second, value.size());
  std::memcpy(&bits, value.data(), value.size());
  const Lock lock(mutex_);
  specializations_[id] = bits;
}

Program::Work Program::build(Devices devices, const std::string& options, cl_version version) {
  constexpr Errors kErrors{CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE};
  require(origin_ != Origin::link, CL_INVALID_OPERATION, "a linked program cannot be built");
  if (origin_ != Origin::binary) {
    return translate(
        devices, {.action = Action::build, .options = options, .opencl_version = version}, kErrors);
  }
  return begin(devices, options, kErrors,
               [this](std::size_t device, Build& build) { return remake(device, build); });
}

Program::Work Program::compile(Devices devices, const std::string& options, cl_version version,
                               std::vector<binary::Header> headers) {
  require(origin_ == Origin::source || origin_ == Origin::il, CL_INVALID_OPERATION,
          "the program has no source or IL to compile");
  return translate(devices,
                   {.action = Action::compile,
                    .options = options,
                    .opencl_version = version,
                    .headers = std::move(headers)},
                   {CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE});
}

Program::Work Program::link(const std::string& options, std::span<const Program* const> inputs) {
  for (const Program* input : inputs) input->background_.await();
  std::vector<std::size_t> linked;
  std::vector<std::vector<binary::Program>> parts(context_->devices().size());
  for (const std::size_t device : devices_) {
    for (const Program* input : inputs) {
      const Build build = input->build_for(device);
      require(build.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION,
              "an input program is still being compiled");
      if (build.binary && build.binary->kind != binary::ProgramKind::executable) {
        parts[device].push_back(stored_part(*build.binary));
      }
    }
    if (parts[device].empty()) continue;
    require(parts[device].size() == inputs.size(), CL_INVALID_OPERATION,
            "only some of the input programs are compiled objects or libraries");
    linked.push_back(device);
  }
  require(!linked.empty(), CL_INVALID_OPERATION,
          "no input program is a compiled object or library");
  return begin(linked, options, {CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE},
               [this, options, parts = std::move(parts)](std::size_t device, Build& build) {
                 return run_job({.action = Action::link,
                                 .target = target(device),
                                 .options = options,
                                 .inputs = parts[device]},
                                build);
               });
}

Program::Work Program::translate(Devices devices, binary::Job job, Errors errors) {
  job.source = text_;
  // The application may leave this folder before a build in the background begins.
  std::error_code ignored;
  job.working_directory = std::filesystem::current_path(ignored);
  if (origin_ == Origin::il) {
    job.language = binary::Language::spirv;
    const Lock lock(mutex_);
    for (const auto& [id, value] : specializations_) job.specializations.push_back({id, value});
  }
  // The GPUs of a machine are mostly alike, and then one run of the compiler serves them all.
  const std::string options = job.options;
  Step step = [this, job = std::move(job), latest = Build(), verdict = Verdict::failure](
                  std::size_t device, Build& build) mutable {
    if (job.target != target(device)) {
      job.features = context_->devices()[device]->features();
      job.target = target(device);
      latest = build;
      verdict = Verdict::failure;  // In case the next line throws.
      verdict = run_job(job, latest);
    }
    build = latest;
    return verdict;
  };
  return begin(devices, options, errors, std::move(step));
}

/// Makes a loaded binary an executable for the device, unless it is one already.
Verdict Program::remake(std::size_t device, Build& build) const {
  const binary::Program& program = *build.binary;
  if (program.bitcode.empty()) {
    build.binary = std::make_shared<const binary::Program>(binary::program_of_ptx(*build.given));
    return Verdict::success;
  }
  if (program.executable && program.executable->target == target(device)) return Verdict::success;
  // The spec wants an executable here, but NVIDIA's driver takes an object too.
  const bool linked = program.kind == binary::ProgramKind::executable;
  const Verdict verdict = run_job({.action = linked ? Action::lower : Action::link,
                                   .target = target(device),
                                   .inputs = {stored_part(program)}},
                                  build);
  require(verdict != Verdict::invalid_input, CL_INVALID_BINARY, "{}", build.log);
  return verdict;
}

Program::Work Program::begin(Devices devices, const std::string& options, Errors errors,
                             Step step) {
  Work work = [this, devices = std::vector(devices.begin(), devices.end()), errors,
               step = std::move(step)] { return run(devices, errors, step); };
  const auto is_in_progress = [&](std::size_t device) {
    return build_for(device).status == CL_BUILD_IN_PROGRESS;
  };
  if (std::ranges::any_of(devices, is_in_progress)) background_.await();
  // From here on nothing may throw, or a device would stay in progress for ever.
  mark_in_progress(devices, options);
  return work;
}

void Program::mark_in_progress(Devices devices, const std::string& options) {
  std::vector<Build> replaced(devices.size(), {.status = CL_BUILD_IN_PROGRESS, .options = options});
  const Lock lock(mutex_);
  require(token_.use_count() == 1, CL_INVALID_OPERATION, "the program still has kernel objects");
  for (const std::size_t device : devices) {
    require(builds_[device].status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION,
            "the program is being built already");
  }
  for (std::size_t index = 0; index < devices.size(); ++index) {
    Build& build = builds_[devices[index]];
    std::swap(build, replaced[index]);
    if (origin_ == Origin::binary) build.take_binary_of(replaced[index]);
  }
}

Program::Result Program::run(Devices devices, Errors errors, const Step& step) noexcept {
  Result result;
  std::shared_ptr<LoadedProgram> latest;
  for (const std::size_t device : devices) {
    Build build;
    const cl_int code = run_on(device, build, errors, step, latest);
    build.status = code == CL_SUCCESS ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    if (result.code == CL_SUCCESS && code != CL_SUCCESS) {
      result.code = code;
      or_log([&] { result.log = build.log; });
    }
    const Lock lock(mutex_);
    if (code != CL_SUCCESS) build.take_binary_of(builds_[device]);
    builds_[device] = std::move(build);
  }
  return result;
}

/// `latest` is what the last device loaded, which serves this one too if they share a GPU.
cl_int Program::run_on(std::size_t device, Build& build, Errors errors, const Step& step,
                       std::shared_ptr<LoadedProgram>& latest) const {
  try {
    build = build_for(device);
    const Verdict verdict = step(device, build);
    if (verdict == Verdict::invalid_options) return errors.options;
    if (verdict != Verdict::success) return errors.failure;
    if (build.binary->executable) {
      cuda::Gpu& gpu = context_->gpu_of(device);
      if (!latest || !latest->is_of(gpu, *build.binary)) {
        const trace::BuildStep observed("assemble");
        latest = std::make_shared<LoadedProgram>(gpu, build.binary);
      }
      build.log += latest->report();
      build.loaded = latest;
    }
    return CL_SUCCESS;
  } catch (...) {
    const Failure failure = current_failure();
    or_log([&] { build.log += fmt::format("error: {}\n", failure.message); });
    if (failure.code != CL_BUILD_PROGRAM_FAILURE) return failure.code;
    // PTX that the assembler rejects is the application's own if there is no bitcode behind it.
    return build.binary && build.binary->bitcode.empty() ? CL_INVALID_BINARY : errors.failure;
  }
}

/// One for each device of the context, or null.
Executables Program::executables() const {
  Executables all;
  for (std::size_t device = 0; device < builds_.size(); ++device) {
    all.push_back(nearest_build(device).loaded);
  }
  require(std::ranges::count(all, nullptr) < std::ssize(all), CL_INVALID_PROGRAM_EXECUTABLE,
          "the program has not been built into an executable");
  return all;
}

bool Program::has_argument_info() const {
  // NVIDIA's driver reads no IL, so no program expects it to be withheld there.
  if (origin_ == Origin::il) return true;
  const Lock lock(mutex_);
  return std::ranges::any_of(builds_, [](const Build& build) {
    return build.loaded && (asks_for_argument_info(*build.binary) ||
                            binary::options_or_defaults(build.options).argument_info);
  });
}

std::vector<std::string> Program::kernel_names() const {
  background_.await();
  const Lock lock(mutex_);
  const Executables all = executables();
  const auto first = std::ranges::find_if(all, [](const auto& each) { return each != nullptr; });
  std::vector<std::string> names;
  for (const binary::Kernel& kernel : (*first)->executable().kernels) {
    if (is_defined_alike(kernel, all)) names.push_back(kernel.name);
  }
  return names;
}

Program::Attachment Program::attach(std::string_view name) {
  background_.await();
  Lock lock(mutex_);
  const Executables all = executables();
  Attachment attachment{DeviceKernels(all.size()), token_};
  lock.unlock();

  bool found = false;
  for (std::size_t device = 0; device < all.size(); ++device) {
    const binary::Kernel* kernel = all[device] ? all[device]->find(name) : nullptr;
    if (kernel == nullptr) continue;
    require(found || is_defined_alike(*kernel, all), CL_INVALID_KERNEL_DEFINITION,
            "kernel `{}` is not defined alike for all the program's devices", name);
    attachment.kernels[device] = all[device]->load(*kernel, *context_->devices()[device]);
    found = true;
  }
  require(found, CL_INVALID_KERNEL_NAME, "the program has no kernel `{}`", name);
  return attachment;
}

}  // namespace culvert::runtime
