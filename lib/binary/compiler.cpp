#include "lib/binary/compiler.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <filesystem>

#include "lib/binary/cache.hpp"
#include "lib/binary/digest.hpp"
#include "lib/binary/file.hpp"
#include "lib/binary/process.hpp"
#include "lib/binary/wire.hpp"
#include "lib/support/error.hpp"
#include "lib/support/log.hpp"
#include "lib/support/version.hpp"

namespace culvert::binary {
namespace {

namespace fs = std::filesystem;

/// The library or the executable into which this code was linked.
fs::path own_file() {
  Dl_info info{};
  link_map* map = nullptr;
  const int found = dladdr1(reinterpret_cast<void*>(&own_file), &info,
                            reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  if (found == 0 || *map->l_name == '\0') return "/proc/self/exe";
  // The name may be relative to a working directory that has since changed; the origin is not.
  char origin[PATH_MAX];
  if (dlinfo(map, RTLD_DI_ORIGIN, origin) != 0) return map->l_name;
  return origin / fs::path(map->l_name).filename();
}

std::string find_compiler() {
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(own_file(), ignored).parent_path();
  const fs::path beside_library = folder / "culvert/culvert-compiler";
  const fs::path beside_command = folder.parent_path() / "lib/culvert/culvert-compiler";
  const bool from_command = !fs::exists(beside_library, ignored) &&
                            (folder.filename() == "bin" || fs::exists(beside_command, ignored));
  return from_command ? beside_command : beside_library;
}

template <typename T>
bool read_at(const Descriptor& file, std::uint64_t offset, T& value) {
  return pread(file.get(), &value, sizeof value, static_cast<off_t>(offset)) == sizeof value;
}

/// The hash that the linker took of the whole executable, or nothing.
std::optional<std::string> elf_build_id(const Descriptor& file) {
  ElfW(Ehdr) header{};
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  for (std::size_t index = 0; index < header.e_phnum; ++index) {
    ElfW(Phdr) segment{};
    if (!read_at(file, header.e_phoff + index * sizeof segment, segment)) break;
    if (segment.p_type != PT_NOTE) continue;
    const std::uint64_t unit = segment.p_align == 8 ? 8 : 4;
    const auto aligned = [&](std::uint64_t size) { return (size + unit - 1) / unit * unit; };
    struct {
      ElfW(Nhdr) header;
      char owner[4];
      char contents[64];
    } note{};
    for (std::uint64_t at = 0; at < segment.p_filesz && read_at(file, segment.p_offset + at, note);
         at += aligned(sizeof note.header + note.header.n_namesz) + aligned(note.header.n_descsz)) {
      if (note.header.n_type == NT_GNU_BUILD_ID && note.header.n_descsz <= sizeof note.contents &&
          std::memcmp(note.owner, ELF_NOTE_GNU, sizeof note.owner) == 0) {
        return std::string(note.contents, note.header.n_descsz);
      }
    }
  }
  return {};
}

bool asks_for_lines(const Job& job) {
  std::string options = " " + job.options + " ";
  std::ranges::replace_if(options, [](char letter) { return letter > 0 && letter < ' '; }, ' ');
  return job.line_info || options.find(" -g ") != std::string::npos ||
         options.find(" -nv-line-info ") != std::string::npos;
}

/// What all the dumped files of one source begin with.
std::string source_stem(const Job& job) {
  return digest(job.source).substr(0, 16);
}

/// Writes one file of a dump and returns its path, or nothing if it could not be written.
std::optional<std::string> dump(const Settings& chosen, const std::string& name,
                                std::string_view contents) {
  std::error_code ignored;
  const fs::path folder = fs::absolute(chosen.dump_directory, ignored);
  std::string path = folder / name;
  if (create_private_folders(folder) && replace_file(path, contents)) return path;
  log_line(fmt::format("CULVERT_DUMP: {} cannot be written", path));
  return std::nullopt;
}

/// Dumps the source. Profilers show lines only from a file, so a build with line tables names one.
void publish_source(Job& job, const Cache& cache, const Settings& chosen) {
  if (job.action == Action::link || job.action == Action::lower) return;
  const bool text = job.language == Language::opencl_c;
  std::optional<std::string> path;
  if (!chosen.dump_directory.empty()) {
    path = dump(chosen, source_stem(job) + (text ? ".cl" : ".spv"), job.source);
  }
  if (!text || !asks_for_lines(job) || job.source_name != Job().source_name) return;
  if (!path) path = cache.keep_source(job.source);
  if (path) job.source_name = *path;
}

void dump_outcome(const Job& job, const std::string& key, const Outcome& outcome,
                  const Settings& chosen) {
  const std::string stem =
      fmt::format("{}-{}", job.inputs.empty() ? source_stem(job) : "linked", key.substr(0, 8));
  dump(chosen, stem + ".log", fmt::format("options: {}\n{}", job.options, outcome.log));
  if (!outcome.ir.empty()) dump(chosen, stem + ".ll", outcome.ir);
  if (outcome.program.executable) dump(chosen, stem + ".ptx", outcome.program.executable->ptx);
}

/// Covers all that a job says, but for the working directory: the files found through it are
/// checked on every hit. Only line tables spell the directory out.
std::string cache_key(Job& job, const std::string& build) {
  const std::string directory = job.working_directory;
  if (!asks_for_lines(job)) job.working_directory.clear();
  const std::string key = digest(build + encode_job(job));
  job.working_directory = directory;
  return key;
}

}  // namespace

std::string compiler_path(const Settings& chosen) {
  if (!chosen.compiler.empty()) return chosen.compiler;
  // Never destroyed: applications build from their own exit handlers.
  static const std::string& found = *new std::string(find_compiler());
  return found;
}

std::string compiler_build(const Settings& chosen) {
  const Descriptor file = open_regular_file(compiler_path(chosen));
  if (!file) return {};
  std::optional<std::string> identity = elf_build_id(file);
  if (!identity) identity = read_up_to(file.get());
  return identity ? fmt::format("{}-{}", version(), digest(*identity)) : std::string();
}

Outcome compile(Job job, const Settings& chosen) {
  std::error_code ignored;
  if (job.working_directory.empty()) job.working_directory = fs::current_path(ignored);
  job.limits = {chosen.build_seconds, chosen.build_memory, chosen.build_nesting};
  job.line_info = job.line_info || chosen.line_info;
  job.keep_ir = job.keep_ir || !chosen.dump_directory.empty();

  const Cache cache(chosen);
  publish_source(job, cache, chosen);
  const std::string build = compiler_build(chosen);
  const std::string key = cache_key(job, build);
  const bool cached = chosen.kernel_cache && !build.empty();

  std::optional<Outcome> outcome;
  if (cached) outcome = cache.find(key, job.working_directory);
  if (!outcome) {
    outcome = run_compiler(compiler_path(chosen), job);
    // An upgrade during the build would file the new compiler's work under the old one's name.
    if (cached && outcome->verdict == Verdict::success && outcome->repeatable &&
        compiler_build(chosen) == build) {
      cache.store(key, *outcome);
    }
  }
  if (!chosen.dump_directory.empty()) dump_outcome(job, key, *outcome, chosen);
  return std::move(*outcome);
}

}  // namespace culvert::binary
