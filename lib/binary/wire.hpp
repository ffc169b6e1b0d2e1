#pragma once

// Jobs and outcomes as bytes, and the messages that carry them between processes. Both ends are of
// one release: nothing here is a stored promise.

#include <optional>
#include <string>
#include <string_view>

#include "lib/binary/job.hpp"

namespace culvert::binary {

std::string encode_job(const Job& job);
std::string encode_outcome(const Outcome& outcome);

/// These throw an Error with CL_INVALID_BINARY unless `bytes` is exactly one encoded value.
Job decode_job(std::string_view bytes);
Outcome decode_outcome(std::string_view bytes);

/// `payload` behind a header that gives this release and the payload's size.
std::string frame_message(std::string_view payload);

/// The payload of `bytes`, or nothing unless they are one whole message of this release.
std::optional<std::string_view> unframe_message(std::string_view bytes);

/// Reads one message's payload from a blocking descriptor. Returns nothing if the input ends first
/// or comes from another release.
std::optional<std::string> read_message(int descriptor);

}  // namespace culvert::binary
