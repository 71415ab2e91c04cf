#include "plugin/images/clang_rpc_port.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "plugin/core/error.h"

namespace doorbell {
namespace {

constexpr std::uint64_t max_text_bytes = std::uint64_t{1} << 30;

}  // namespace

bool RpcPort::has_turn() const {
  return std::atomic_ref(*shared_.device_flag).load(std::memory_order_acquire) != *shared_.host_flag;
}

void RpcPort::pass_turn() {
  std::atomic_ref(*shared_.host_flag).store(*shared_.host_flag ^ 1, std::memory_order_release);
  holds_received_ = false;
}

std::uint32_t RpcPort::open() {
  lanes_.clear();
  for (unsigned lane = 0; lane < shared_.packets.size(); ++lane)
    if (((shared_.header->lanes >> lane) & 1) != 0) lanes_.push_back(lane);
  packets.assign(lanes(), {});
  texts.assign(lanes(), {});
  return shared_.header->opcode;
}

void RpcPort::close() {
  if (holds_received_) pass_turn();
}

RpcPort::Awaiter RpcPort::begin(Operation operation) {
  operation_ = operation;
  packets_moved_ = 0;
  return {*this};
}

bool RpcPort::advance() {
  const bool receives = operation_ == Operation::receive || operation_ == Operation::receive_texts;
  for (bool complete = false; !complete;) {
    if (receives && holds_received_) pass_turn();
    if (!has_turn()) return false;

    if (operation_ == Operation::receive || operation_ == Operation::send) {
      for (std::size_t i = 0; i < lanes(); ++i) {
        Packet& shared = shared_.packets[lanes_[i]];
        receives ? packets[i] = shared : shared = packets[i];
      }
      complete = true;
    } else {
      complete = move_texts();
    }
    if (receives)
      holds_received_ = true;
    else
      pass_turn();
  }
  return true;
}

/// A text travels as its length in one word and then its bytes, for as many packets as the longest one needs.
bool RpcPort::move_texts() {
  const bool receives = operation_ == Operation::receive_texts;
  const std::size_t skipped = packets_moved_ == 0 ? sizeof(std::uint64_t) : 0;
  const std::size_t first = packets_moved_ * sizeof(Packet) + skipped - sizeof(std::uint64_t);
  const std::size_t room = sizeof(Packet) - skipped;
  bool complete = true;
  for (std::size_t i = 0; i < lanes(); ++i) {
    Packet& packet = shared_.packets[lanes_[i]];
    std::string& text = texts[i];
    if (packets_moved_ == 0 && receives) {
      if (packet[0] > max_text_bytes)
        fail("a kernel sent {} bytes at once; the limit is {}", packet[0], max_text_bytes);
      text.resize(packet[0]);
    } else if (packets_moved_ == 0) {
      packet[0] = text.size();
    }
    if (first >= text.size()) continue;

    char* const payload = reinterpret_cast<char*>(packet.data()) + skipped;
    const std::size_t count = std::min(room, text.size() - first);
    receives ? std::memcpy(&text[first], payload, count) : std::memcpy(payload, &text[first], count);
    complete = complete && first + count == text.size();
  }
  ++packets_moved_;
  return complete;
}

}  // namespace doorbell
