#include "lib/binary/compiler.hpp"

#include <algorithm>
#include <filesystem>

#include "lib/binary/cache.hpp"
#include "lib/binary/digest.hpp"
#include "lib/binary/dump.hpp"
#include "lib/binary/process.hpp"
#include "lib/binary/wire.hpp"
#include "lib/support/error.hpp"

namespace culvert::binary {
namespace {

namespace fs = std::filesystem;

bool asks_for_lines(const Job& job) {
  std::string options = " " + job.options + " ";
  std::ranges::replace_if(options, [](char letter) { return letter > 0 && letter < ' '; }, ' ');
  return job.line_info || options.find(" -g ") != std::string::npos ||
         options.find(" -nv-line-info ") != std::string::npos;
}

/// Dumps the source. Profilers show lines only from a file, so a build with line tables names one.
void publish_source(Job& job, const Cache& cache, const Settings& chosen) {
  if (job.action == Action::link || job.action == Action::lower) return;
  const bool text = job.language == Language::opencl_c;
  std::optional<std::string> path;
  if (!chosen.dump_directory.empty()) path = dump_source(chosen.dump_directory, job);
  if (!text || !asks_for_lines(job) || job.source_name != Job().source_name) return;
  if (!path) path = cache.keep_source(job.source);
  if (path) job.source_name = *path;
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
  if (!chosen.dump_directory.empty()) dump_outcome(chosen.dump_directory, job, key, *outcome);
  return std::move(*outcome);
}

}  // namespace culvert::binary
