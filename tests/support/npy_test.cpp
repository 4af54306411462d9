#include "support/npy.h"

#include <gtest/gtest.h>

#include <cstring>

#include "support/error.h"

namespace tw {
namespace {

using namespace std::string_literals;

std::string file_with(const std::string& dictionary, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size());
  return "\x93NUMPY"s + version + '\0' + length + dictionary + data;
}

template <typename Item>
std::vector<Item> items_of(const std::string& contents) {
  const NpyFile file = parse_npy(contents);
  std::vector<Item> items(file.data.size() / sizeof(Item));
  unpack_npy(file, reinterpret_cast<std::byte*>(items.data()));
  return items;
}

void expect_refused(const std::string& contents, const std::string& reason) {
  try {
    parse_npy(contents);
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
    EXPECT_EQ(parse_npy(header + std::string(8, '\0')).header.shape, shape);
  }
}

TEST(Npy, RefusesAFileCutAnywhere) {
  const std::string whole = format_npy_header({.shape = {2, 3}}) + std::string(24, '\0');
  for (size_t length = 1; length < whole.size(); ++length)
    expect_refused(whole.substr(0, length), "cut short");
  expect_refused(whole.substr(0, whole.size() - 4), "(2, 3) needs 24 bytes of data, but it has 20");
}

TEST(Npy, SaysWhatIsWrong) {
  const auto with = [](const std::string& type, const std::string& shape) {
    return file_with("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", "");
  };
  expect_refused("", "empty");
  expect_refused("1,2,3\n4,5,6\n", "not an .npy file");
  expect_refused("PK\3\4", ".npz archive");
  expect_refused(file_with("{}", "", 4), "format 4");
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
