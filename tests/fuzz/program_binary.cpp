// No mutation would pass the checksum, so the input is also tried inside a correct envelope.

#include "lib/binary/codec.hpp"
#include "lib/binary/digest.hpp"
#include "lib/binary/program.hpp"
#include "tests/fuzz/fuzzer.hpp"
#include "tests/fuzz/sample_program.hpp"

namespace culvert::fuzz {
namespace {

using namespace binary;

std::string with_body(std::string_view body) {
  static const std::string start = [] {
    const std::string model = encode_program({}, "");
    constexpr std::string_view kEndOfMagic = "\x1a\n";
    return model.substr(0, model.find(kEndOfMagic) + kEndOfMagic.size() + sizeof(std::uint32_t));
  }();
  const std::string bytes = start + Encoder()(body).take();
  return bytes + digest(bytes);
}

std::string with_executable(std::string_view executable) {
  const std::string_view empty;
  return with_body(Encoder()(ProgramKind::executable, empty, empty, empty, executable).take());
}

}  // namespace

void try_input(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::string rest(bytes.substr(1));
  const int layer = static_cast<unsigned char>(bytes[0]) % 3;
  const Program program = decode_program(
      layer == 0 ? rest : (layer == 1 ? with_body(rest) : with_executable(rest)), "");
  const std::string again = encode_program(program, "");
  expect(encode_program(decode_program(again, ""), "") == again);
}

std::vector<std::string> seeds() {
  const Program program = sample_program();
  const std::string_view made_by;
  const std::string executable = Encoder()(program.executable).take();
  return {
      '\0' + encode_program(program, made_by),
      '\1' + Encoder()(program.kind, program.options, program.bitcode, made_by, executable).take(),
      '\2' + executable};
}

}  // namespace culvert::fuzz
