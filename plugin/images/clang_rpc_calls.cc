#include "plugin/images/clang_rpc_calls.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "plugin/core/error.h"
#include "plugin/images/device_printf.h"

namespace doorbell {
namespace {

using Packet = RpcPort::Packet;

/// The low half of an opcode. From LLVM 20 its top byte is 'c' for these, and 'o' for the device runtime's host call.
enum class Request : std::uint16_t {
  nothing,
  exit,
  write_stdout,
  write_stderr,
  write_stream,
  write_line,
  read,
  read_line,
  open,
  close,
  allocate,
  release,
  host_call,
  abort,
  at_end,
  has_error,
  clear_error,
  seek,
  tell,
  flush,
  put_back,
  print_stdout,
  print_stderr,
  print_stream,
  print_packed_stdout,
  print_packed_stderr,
  print_packed_stream,
  remove,
  rename,
  system,
};

/// The device marks its standard streams in the two low bits, and holds any other as the host's own pointer.
std::FILE* stream_of(std::uint64_t word) {
  const std::array<std::FILE*, 4> streams{pointer_to<std::FILE>(word), stdin, stdout, stderr};
  return streams[word & 3];
}

/// Each family of output requests goes to stdout, to stderr, or to a stream that the first packet names.
enum class Sink { standard_output, standard_error, named };

Sink sink_of(Request request, Request first) {
  return static_cast<Sink>((static_cast<int>(request) - static_cast<int>(first)) % 3);
}

std::vector<std::FILE*> streams_of(const RpcPort& port, Sink sink) {
  std::vector<std::FILE*> streams(port.lanes(), sink == Sink::standard_error ? stderr : stdout);
  if (sink == Sink::named)
    std::ranges::transform(port.packets, streams.begin(), [](const Packet& packet) { return stream_of(packet[0]); });
  return streams;
}

RpcCall write(RpcPort& port, Request request) {
  const Sink sink = sink_of(request, Request::write_stdout);
  if (sink == Sink::named) co_await port.receive();
  const std::vector<std::FILE*> streams = streams_of(port, sink);
  co_await port.receive_texts();
  for (std::size_t i = 0; i < port.lanes(); ++i) {
    if (request == Request::write_line) port.texts[i] += '\n';
    port.packets[i][0] = std::fwrite(port.texts[i].data(), 1, port.texts[i].size(), streams[i]);
  }
  co_await port.send();
}

RpcCall print(RpcPort& port, Request request) {
  const Sink sink = sink_of(request, Request::print_stdout);
  if (sink == Sink::named) co_await port.receive();
  const std::vector<std::FILE*> streams = streams_of(port, sink);

  std::vector<DevicePrintf> calls;
  co_await port.receive_texts();
  for (std::size_t i = 0; i < port.lanes(); ++i)
    port.packets[i][0] = calls.emplace_back(port.texts[i], request >= Request::print_packed_stdout).argument_bytes();
  co_await port.send();
  co_await port.receive_texts();
  for (std::size_t i = 0; i < port.lanes(); ++i) calls[i].set_arguments(port.texts[i]);

  // The second word of each answer asks for a string. The answer that asks for none ends the call.
  while (std::ranges::any_of(calls, &DevicePrintf::wanted_string)) {
    for (std::size_t i = 0; i < port.lanes(); ++i) port.packets[i][1] = calls[i].wanted_string();
    co_await port.send();
    co_await port.receive_texts();
    for (std::size_t i = 0; i < port.lanes(); ++i)
      if (calls[i].wanted_string() != 0) calls[i].add_string(port.texts[i]);
  }
  for (std::size_t i = 0; i < port.lanes(); ++i) {
    const std::string text = calls[i].text();
    const bool written = std::fwrite(text.data(), 1, text.size(), streams[i]) == text.size();
    port.packets[i] = {written ? text.size() : ~std::uint64_t{0}};
  }
  co_await port.send();
}

RpcCall read(RpcPort& port, Request request) {
  co_await port.receive();
  for (std::size_t i = 0; i < port.lanes(); ++i) {
    std::string& text = port.texts[i];
    std::FILE* const stream = stream_of(port.packets[i][1]);
    text.resize(port.packets[i][0]);
    if (request == Request::read)
      text.resize(std::fread(text.data(), 1, text.size(), stream));
    else
      text.resize(std::fgets(text.data(), static_cast<int>(text.size()), stream) ? std::strlen(text.data()) + 1 : 0);
    port.packets[i][0] = text.size();
  }
  co_await port.send_texts();
  if (request == Request::read) co_await port.send();
}

/// The result of a request whose arguments are a packet, up to two texts, or both.
std::uint64_t evaluate(Request request, const Packet& packet, std::string& text, const std::string& second_text,
                       Device& device) {
  std::FILE* const stream = stream_of(packet[0]);
  switch (request) {
    case Request::open: {
      const std::string mode(reinterpret_cast<const char*>(packet.data()), sizeof packet);
      return address_of(std::fopen(text.c_str(), mode.c_str()));
    }
    case Request::close: return std::fclose(stream);
    case Request::at_end: return std::feof(stream);
    case Request::has_error: return std::ferror(stream);
    case Request::clear_error: std::clearerr(stream); return 0;
    case Request::seek: return std::fseek(stream, static_cast<long>(packet[1]), static_cast<int>(packet[2]));
    case Request::tell: return std::ftell(stream);
    case Request::flush: return std::fflush(stream);
    case Request::put_back: return std::ungetc(static_cast<int>(packet[0]), stream_of(packet[1]));
    case Request::remove: return std::remove(text.c_str());
    case Request::rename: return std::rename(text.c_str(), second_text.c_str());
    case Request::system: return std::system(text.c_str());
    case Request::host_call: return reinterpret_cast<unsigned long long (*)(void*)>(packet[0])(text.data());
    case Request::allocate: try { return device.allocate(packet[0]);
      } catch (const OutOfMemory&) {
        return 0;
      }
    case Request::release:
      if (packet[0] != 0) device.release(packet[0]);
      return 0;
    default: return 0;
  }
}

struct Signature {
  int texts;
  bool has_packet;
  bool has_result;
};

RpcCall call(RpcPort& port, Request request, Signature signature, Device& device) {
  if (signature.texts > 0) co_await port.receive_texts();
  std::vector<std::string> texts = port.texts;
  if (signature.texts > 1) co_await port.receive_texts();
  if (signature.has_packet) co_await port.receive();
  for (std::size_t i = 0; i < port.lanes(); ++i)
    port.packets[i][0] = evaluate(request, port.packets[i], texts[i], port.texts[i], device);
  if (signature.has_result) co_await port.send();
}

RpcCall end_process(RpcPort& port, Request request) {
  // The first exchange only proves to the device that the host is listening.
  co_await port.receive();
  co_await port.send();
  co_await port.receive();
  std::fflush(nullptr);
  if (request == Request::abort) {
    std::fputs("doorbell: a kernel called abort\n", stderr);
    std::abort();
  }
  // Exit handlers would wait for this very kernel.
  std::_Exit(static_cast<int>(port.packets.at(0)[0]));
}

}  // namespace

RpcCall begin_rpc_call(RpcPort& port, Device& device) {
  const std::uint32_t opcode = port.open();
  const std::uint32_t family = opcode >> 24;
  const auto request = opcode == 'o' << 24 ? Request::host_call : static_cast<Request>(opcode & 0xffff);
  if ((family != 0 && family != 'c' && opcode != 'o' << 24) || request > Request::system)
    fail("a kernel made an unknown request of the host: opcode {:#x}", opcode);

  if (request >= Request::write_stdout && request <= Request::write_line) return write(port, request);
  if (request >= Request::print_stdout && request <= Request::print_packed_stream) return print(port, request);
  switch (request) {
    case Request::exit:
    case Request::abort: return end_process(port, request);
    case Request::read:
    case Request::read_line: return read(port, request);
    case Request::nothing:
    case Request::release: return call(port, request, {0, true, false}, device);
    case Request::open:
    case Request::host_call: return call(port, request, {1, true, true}, device);
    case Request::remove:
    case Request::system: return call(port, request, {1, false, true}, device);
    case Request::rename: return call(port, request, {2, false, true}, device);
    default: return call(port, request, {0, true, true}, device);
  }
}

}  // namespace doorbell
