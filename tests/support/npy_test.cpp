#include "support/npy.h"

#include <gtest/gtest.h>

#include <cstring>

#include "support/error.h"
#include "support/files.h"

namespace tw {
namespace {

using namespace std::string_literals;

std::string file_with(const std::string& dictionary, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size());
  return "\x93NUMPY"s + version + '\0' + length + dictionary + data;
}

/// Reads `contents` from a pipe, whose length is not known beforehand, or else from a file.
std::pair<NpyHeader, std::vector<std::byte>> read_all(const std::string& contents, bool is_pipe = false) {
  const TemporaryDirectory directory;
  std::filesystem::path path = directory.path() / "a.npy";
  std::array<int, 2> ends{};
  ensure(::pipe(ends.data()) == 0, "there is no pipe");
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  if (is_pipe) path = fmt::format("/dev/fd/{}", writing.number());
  write_file(path, contents);
  writing.close();
  InputFile file(is_pipe ? fmt::format("/dev/fd/{}", reading.number()) : path.string());
  const NpyHeader header = read_npy_header(file);
  size_t bytes = header.item_bytes;
  for (const int64_t length : header.shape) bytes *= length;
  std::vector<std::byte> elements(bytes);
  read_npy_elements(file, header, elements.data());
  return {header, elements};
}

template <typename Item>
std::vector<Item> items_of(const std::string& contents) {
  const std::vector<std::byte> bytes = read_all(contents).second;
  std::vector<Item> items(bytes.size() / sizeof(Item));
  std::memcpy(items.data(), bytes.data(), bytes.size());
  return items;
}

void expect_refused(const std::string& contents, const std::string& reason, bool is_pipe = false) {
  try {
    read_all(contents, is_pipe);
    ADD_FAILURE() << "accepted, but expected: " << reason;
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find(reason), std::string::npos) << error.what();
  }
}

TEST(Npy, ReadsEveryFormatVersion) {
  for (const char version : {'\1', '\2', '\3'}) {
    const std::string contents =
        file_with("{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }\n", "\1\0\2\1"s, version);
    EXPECT_EQ(items_of<int16_t>(contents), (std::vector<int16_t>{1, 258}));
  }
}

TEST(Npy, TurnsFortranOrderAndBigEndianAround) {
  const std::string contents =
      file_with("{\"shape\":(2L,1,3),\"fortran_order\":True,\"descr\":\">u2\"}", "\0\0\0\3\0\1\0\4\0\2\0\5"s);
  EXPECT_EQ(items_of<uint16_t>(contents), (std::vector<uint16_t>{0, 1, 2, 3, 4, 5}));
}

TEST(Npy, MakesTrueOne) {
  const std::string contents = file_with("{'descr':'|b1','fortran_order':False,'shape':(3,)}", "\0\1\7"s);
  EXPECT_EQ(items_of<uint8_t>(contents), (std::vector<uint8_t>{0, 1, 1}));
}

TEST(Npy, ReadsTheHeadersThatItWrites) {
  for (const std::vector<int64_t>& shape : {std::vector<int64_t>{}, {1}, {0, 1LL << 62}}) {
    const std::string header = format_npy_header({.kind = 'f', .item_bytes = 8, .shape = shape});
    EXPECT_EQ(header.size() % 64, 0);
    EXPECT_EQ(read_all(header + std::string(8, '\0')).first.shape, shape);
  }
}

TEST(Npy, RefusesAFileOrPipeCutAnywhere) {
  for (const bool is_pipe : {false, true}) {
    const std::string whole =
        format_npy_header({.shape = {2, 3}, .fortran_order = is_pipe}) + std::string(24, '\0');
    for (size_t length = 1; length < whole.size(); ++length)
      expect_refused(whole.substr(0, length), "cut short", is_pipe);
    expect_refused(whole.substr(0, whole.size() - 4), "(2, 3) needs 24 bytes of data, but it has 20",
                   is_pipe);
  }
}

TEST(Npy, SaysWhatIsWrong) {
  const auto with = [](const std::string& type, const std::string& shape) {
    return file_with("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", "");
  };
  expect_refused("", "empty");
  expect_refused("1,2,3\n4,5,6\n", "not an .npy file");
  expect_refused("PK\3\4", ".npz archive");
  expect_refused(file_with("{}", "", 4), "format 4");
  expect_refused("\x93NUMPY\2\0\xff\xff\xff\xff"s, "longer than 1 MiB");
  expect_refused(file_with("{'descr': '<f4'}", ""), "no 'fortran_order'");
  expect_refused(with("'<c8'", "(1,)"), "'<c8' is not supported");
  expect_refused(with("'|O'", "(1,)"), "'|O' is not supported");
  expect_refused(with("[('x', '<f4')]", "(1,)"), "structured records");
  expect_refused(with("'<f4'", "(-1,)"), "no number from 0");
  expect_refused(with("'<f4'", "(99999999999999999999,)"), "no number from 0");
  expect_refused(with("'<f4'", "(4294967296, 4294967296)"), "too large to exist");
  expect_refused(with("'<f4'", "(1 2)"), "`,` is missing");
}

}  // namespace
}  // namespace tw
