// The device's side is played step by step, as LLVM's GPU C library takes it.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "plugin/images/clang_rpc_calls.h"
#include "plugin/images/device_printf.h"
#include "plugin/platforms.h"

namespace doorbell {
namespace {

template <class... Values>
std::string packed(Values... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ... + "");
}

std::string printed(const char* format, bool is_packed, const std::string& arguments) {
  DevicePrintf call(format, is_packed);
  EXPECT_EQ(call.argument_bytes(), arguments.size()) << format;
  call.set_arguments(arguments);
  while (call.wanted_string() != 0) call.add_string(pointer_to<const char>(call.wanted_string()));
  return call.text();
}

TEST(DevicePrintf, ConvertsAsTheHostDoes) {
  EXPECT_EQ(printed("%d %ld %5.1f%%", true, packed(-1, 1L << 40, 2.25)), "-1 1099511627776   2.2%");
  EXPECT_EQ(printed("%d %zx", false, packed(1, 0, 255L)), "1 ff");
  EXPECT_EQ(printed("%-*.*s|%s|%c%hhd", true, packed(4, 2, +"abc", nullptr, int{'x'}, 257)), "ab  |(null)|x1");
  EXPECT_EQ(printed("%Lg%n %1$d %", true, packed(0.5, 8L)), "0.5 %1$d %");
  EXPECT_THROW(DevicePrintf("%f", true).set_arguments("1234"), Error);
}

class Rpc : public testing::Test {
 protected:
  static constexpr std::array<unsigned, 2> lanes{1, 3};
  using Texts = std::array<std::string, 2>;

  void open(std::uint32_t opcode) { header_ = {0b1010, opcode}; }

  /// Hands the buffer to the host, which must hand it back.
  void exchange() {
    device_flag_ ^= 1;
    ASSERT_TRUE(port_.has_turn());
    if (!call_) {
      call_.emplace(begin_rpc_call(port_, *platform(Architecture::host).devices[0]));
      call_->resume();
    } else if (port_.advance()) {
      call_->resume();
    }
    if (call_->done()) {
      call_.reset();
      port_.close();
    }
    ASSERT_EQ(device_flag_, host_flag_);
  }

  void send(std::uint64_t first, std::uint64_t second = 0) {
    for (const unsigned lane : lanes) packets_[lane] = {first, second};
    exchange();
  }

  void send(const Texts& texts) {
    const Texts framed{packed(texts[0].size()) + texts[0], packed(texts[1].size()) + texts[1]};
    for (std::size_t at = 0; at < std::max(framed[0].size(), framed[1].size()); at += sizeof packets_[0]) {
      for (std::size_t i = 0; i < lanes.size(); ++i)
        if (at < framed[i].size()) framed[i].copy(reinterpret_cast<char*>(&packets_[lanes[i]]), sizeof packets_[0], at);
      exchange();
    }
  }

  std::uint64_t answer(std::size_t i, std::size_t word = 0) const { return packets_[lanes[i]][word]; }
  bool is_over() const { return !call_; }

 private:
  std::uint32_t device_flag_ = 0;
  std::uint32_t host_flag_ = 0;
  RpcPort::Header header_{};
  std::array<RpcPort::Packet, 4> packets_{};
  RpcPort port_{{&device_flag_, &host_flag_, &header_, packets_}};
  std::optional<RpcCall> call_;
};

TEST_F(Rpc, EachLanePrintsItsOwnLineAndTheFileReadsBack) {
  std::FILE* const file = std::tmpfile();
  const std::string long_text(150, 'z');
  open('c' << 24 | 26);
  send(address_of(file));
  send({"%d %s\n", "plain\n"});
  ASSERT_EQ(answer(0), 12U);
  ASSERT_EQ(answer(1), 0U);
  send({packed(7, 0x1000L), ""});
  ASSERT_EQ(answer(0, 1), 0x1000U);
  ASSERT_EQ(answer(1, 1), 0U);
  send({long_text, ""});
  EXPECT_TRUE(is_over());
  EXPECT_EQ(answer(0), 153U);
  EXPECT_EQ(answer(0, 1), 0U);

  // LLVM 19 numbers the same requests without the letter.
  ASSERT_EQ(std::fseek(file, 0, SEEK_SET), 0);
  open(7);
  send(200, address_of(file));
  EXPECT_EQ(answer(0), 154U);
  EXPECT_EQ(answer(1), 7U);
  EXPECT_EQ(packed(answer(1, 1)).substr(0, 6), "plain\n");
  exchange();
  exchange();
  EXPECT_TRUE(is_over());
  std::fclose(file);
}

TEST_F(Rpc, AnUnknownRequestIsAnError) {
  open('x' << 24);
  EXPECT_THROW(exchange(), Error);
}

}  // namespace
}  // namespace doorbell
