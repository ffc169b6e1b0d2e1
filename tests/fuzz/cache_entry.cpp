// Behind its checksum and key, an entry is an outcome. The compiler's messages hold one, or a job.

#include "lib/binary/wire.hpp"
#include "tests/fuzz/fuzzer.hpp"
#include "tests/fuzz/sample_program.hpp"

void culvert::fuzz::try_input(std::string_view bytes) {
  using namespace binary;
  if (bytes.empty()) return;
  const std::string_view rest = bytes.substr(1);
  if (bytes[0] == 'm') {
    if (const auto payload = unframe_message(rest)) expect(frame_message(*payload) == rest);
  } else if (bytes[0] == 'j') {
    const std::string job = encode_job(decode_job(rest));
    expect(encode_job(decode_job(job)) == job);
  } else {
    const std::string outcome = encode_outcome(decode_outcome(rest));
    expect(encode_outcome(decode_outcome(outcome)) == outcome);
  }
}

std::vector<std::string> culvert::fuzz::seeds() {
  using namespace binary;
  const Job job{.source = "kernel void k() {}",
                .headers = {{"a.h", "int a;"}},
                .specializations = {{1, 2}},
                .inputs = {sample_program()}};
  const Outcome outcome{Verdict::success, "log", sample_program(), {{"a.h", "00"}, {"b.h"}}};
  return {'j' + encode_job(job), 'o' + encode_outcome(outcome), 'm' + frame_message("payload")};
}
