// The wire protocol of LLVM's GPU C library: a wave and the host hand one buffer back and forth.
#pragma once

#include <array>
#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace doorbell {

/// The host's end of a port. A request is served by a coroutine that awaits the port's operations, so that a wave which
/// faults half way through never leaves a host thread spinning.
class RpcPort {
 public:
  /// What one lane sends or receives at a time.
  using Packet = std::array<std::uint64_t, 8>;

  struct Header {
    std::uint64_t lanes;  ///< A bit for each that takes part.
    std::uint32_t opcode;
  };

  /// The port's part of the memory that both sides see. The buffer is the host's while the two flags differ.
  struct Shared {
    std::uint32_t* device_flag;
    std::uint32_t* host_flag;
    const Header* header;
    std::span<Packet> packets;
  };

  explicit RpcPort(const Shared& shared) : shared_(shared) {}

  /// Whether the buffer is the host's. Between requests, that means that a new one has come.
  bool has_turn() const;
  /// Begins a request, and returns its opcode.
  std::uint32_t open();
  void close();

  /// The lanes that take part are numbered from 0 here, whatever their place in the wave.
  std::size_t lanes() const { return lanes_.size(); }
  /// What was last received, or what will be sent. Each is a copy, and may be used at any time.
  std::vector<Packet> packets;
  std::vector<std::string> texts;

  struct [[nodiscard]] Awaiter {
    RpcPort& port;
    bool await_ready() const { return port.advance(); }
    void await_suspend(std::coroutine_handle<> /*request*/) const {}
    void await_resume() const {}
  };
  Awaiter receive() { return begin(Operation::receive); }
  Awaiter send() { return begin(Operation::send); }
  Awaiter receive_texts() { return begin(Operation::receive_texts); }
  Awaiter send_texts() { return begin(Operation::send_texts); }

  /// Takes the awaited operation as far as the device allows. True once it is complete.
  bool advance();

 private:
  enum class Operation { receive, send, receive_texts, send_texts };

  Awaiter begin(Operation operation);
  void pass_turn();
  /// Moves one packet of each lane's text. True after the last.
  bool move_texts();

  Shared shared_;
  std::vector<unsigned> lanes_;
  Operation operation_ = Operation::receive;
  std::size_t packets_moved_ = 0;
  /// The buffer still holds what was received. The device gets it back when the host next sends, receives or closes.
  bool holds_received_ = false;
};

}  // namespace doorbell
