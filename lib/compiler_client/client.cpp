#include "lib/compiler_client/client.hpp"

#include <filesystem>

#include "lib/binary/digest.hpp"
#include "lib/binary/options.hpp"
#include "lib/binary/wire.hpp"
#include "lib/compiler_client/cache.hpp"
#include "lib/compiler_client/dump.hpp"
#include "lib/compiler_client/process.hpp"
#include "lib/support/error.hpp"

namespace culvert::compiler_client {
namespace {

namespace fs = std::filesystem;

bool asks_for_lines(const binary::Job& job) {
  return job.line_info || binary::options_or_defaults(job.options).line_info;
}

/// Dumps the source. Profilers show lines only from a file, so a build with line tables names one.
void publish_source(binary::Job& job, const Cache& cache, const Settings& chosen) {
  if (job.action == binary::Action::link || job.action == binary::Action::lower) return;
  const bool text = job.language == binary::Language::opencl_c;
  std::optional<std::string> path;
  if (!chosen.dump_directory.empty()) path = dump_source(chosen.dump_directory, job);
  if (!text || !asks_for_lines(job) || job.source_name != binary::Job().source_name) return;
  if (!path) path = cache.keep_source(job.source);
  if (path) job.source_name = *path;
}

/// Covers all that a job says, but for the working directory: the files found through it are
/// checked on every hit. Only line tables spell the directory out.
std::string cache_key(binary::Job& job, const std::string& build) {
  const std::string directory = job.working_directory;
  if (!asks_for_lines(job)) job.working_directory.clear();
  const std::string key = binary::digest(build + binary::encode_job(job));
  job.working_directory = directory;
  return key;
}

}  // namespace

binary::Outcome compile(binary::Job job, const Settings& chosen) {
  return compile(std::move(job), chosen, compiler_build(chosen));
}

binary::Outcome compile(binary::Job job, const Settings& chosen, const std::string& build) {
  std::error_code ignored;
  if (job.working_directory.empty()) job.working_directory = fs::current_path(ignored);
  job.limits = {chosen.build_seconds, chosen.build_memory, chosen.build_nesting};
  job.line_info = job.line_info || chosen.line_info;
  job.verify = job.verify || chosen.verify;
  job.keep_ir = job.keep_ir || !chosen.dump_directory.empty();

  const Cache cache(chosen);
  publish_source(job, cache, chosen);
  const std::string key = cache_key(job, build);
  const bool cached = chosen.kernel_cache && !build.empty();

  std::optional<binary::Outcome> outcome;
  if (cached) outcome = cache.find(key, job.working_directory);
  if (!outcome) {
    outcome = run_compiler(compiler_path(chosen), build, job);
    // An upgrade during the build would file the new compiler's work under the old one's name.
    if (cached && outcome->verdict == binary::Verdict::success && outcome->repeatable &&
        compiler_build(chosen) == build) {
      cache.store(key, *outcome);
    }
  }
  if (!chosen.dump_directory.empty()) dump_outcome(chosen.dump_directory, job, key, *outcome);
  return std::move(*outcome);
}

}  // namespace culvert::compiler_client
