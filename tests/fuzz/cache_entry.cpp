// Behind its checksum and key, an entry is an outcome. The compiler's messages hold one, or a job.

#include "lib/binary/wire.hpp"
#include "tests/fuzz/fuzzer.hpp"

void culvert::fuzz::try_input(std::string_view bytes) {
  using namespace binary;
  if (const auto payload = unframe_message(bytes)) insist(frame_message(*payload) == bytes);
  if (bytes.starts_with('j')) {
    const std::string job = encode_job(decode_job(bytes.substr(1)));
    insist(encode_job(decode_job(job)) == job);
  } else if (!bytes.empty()) {
    const std::string outcome = encode_outcome(decode_outcome(bytes.substr(1)));
    insist(encode_outcome(decode_outcome(outcome)) == outcome);
  }
}
