// How a call of `vprintf` on an NVIDIA GPU reaches the host. Both sides compile this file.
#pragma once

#include "plugin/device/conversion.h"

namespace doorbell::device {

/// One device's output, in pinned memory: an endless series of words, of which the ring holds a window. A call takes
/// consecutive words, however many, for its format, its arguments and the strings that they point to, each followed by
/// a zero. The bus keeps no order among stores, so each word says by itself that it has arrived.
struct OutputRing {
  static constexpr uint32_t capacity = 1 << 15;
  static constexpr uint32_t bytes_per_word = 7;
  static constexpr uint64_t starts_call = uint64_t{1} << 56;
  static constexpr uint64_t ends_call = uint64_t{1} << 57;
  static constexpr uint64_t shown = uint64_t{1} << 58;  ///< Set by the host, on a word that it has taken out of turn.
  static constexpr uint64_t lap = uint64_t{1} << 63;

  /// The `lap` bit of a word that has arrived.
  static constexpr uint64_t lap_of(uint64_t position) { return (position & capacity) == 0 ? lap : 0; }

  alignas(128) uint64_t consumed;  ///< The window starts here.
  alignas(128) uint32_t has_news;  ///< Set after a call's words have arrived, and cleared by the host.
  alignas(128) uint64_t words[capacity];
};

/// Its part in device memory, which starts as zeros.
struct OutputCounts {
  uint64_t reserved;  ///< The words that calls have taken.
  /// As last read from the host. Reads across the bus queue up, so only the call whose next word lies here makes them.
  uint64_t window_end;
};

/// An image's variable `doorbell_output`.
struct OutputLink {
  OutputRing* ring;
  OutputCounts* counts;
};

/// Bytes that end at a zero, if they are a text, or else after `most`.
struct OutputSpan {
  const char* bytes;
  uint32_t most;
};

/// Walks a format, for the strings among its arguments.
class ArgumentCursor {
 public:
  explicit ArgumentCursor(const char* format) : at_(format) {}

  /// Null bytes at the end of the format.
  OutputSpan next_string(const char* arguments) {
    while (*at_ != '\0') {
      if (*at_++ != '%') continue;
      const Conversion conversion(at_);
      at_ = conversion.end();
      if (conversion.type == Conversion::none) continue;
      if (conversion.width == Conversion::star) take(4);
      int32_t precision = conversion.precision;
      if (precision == Conversion::star) precision = *reinterpret_cast<const int32_t*>(arguments + take(4));
      const char* const value = arguments + take(conversion.value_bytes());
      if (conversion.type != Conversion::string) continue;
      // With a precision the string need not end. A negative one, which is none, becomes large.
      if (const char* const text = *reinterpret_cast<const char* const*>(value))
        return {text, static_cast<uint32_t>(precision)};
    }
    return {nullptr, 0};
  }

  uint32_t bytes() const { return bytes_; }
  int32_t count() const { return count_; }

 private:
  uint32_t take(uint32_t size) {
    ++count_;
    bytes_ = (bytes_ + 2 * size - 1) & ~(size - 1);
    return bytes_ - size;
  }

  const char* at_;
  uint32_t bytes_ = 0;
  int32_t count_ = 0;
};

/// Sends one call. It waits only for the host, which waits only for calls that took their words earlier. The driver
/// compiles this with every image that may print, so the loops are shaped to hold each step once.
template <class Machine>
class OutputWriter {
 public:
  explicit OutputWriter(const OutputLink& link) : link_(link) {}

  /// Returns the number of arguments, as the driver's `vprintf` does.
  int32_t send(const char* format, const char* arguments) {
    // The first round only measures. Should a string change before the second, the call still fills just its words.
    for (uint32_t argument_bytes = 0;;) {
      const bool is_measuring = words_left_ == 0;
      ArgumentCursor cursor(format);
      OutputSpan span{format, UINT32_MAX};
      for (uint32_t part = 0; part < 2 || span.bytes != nullptr; ++part) {
        put(span, part != 1);
        span = part == 0 ? OutputSpan{arguments, argument_bytes} : cursor.next_string(arguments);
      }
      if (!is_measuring) {
        while (words_left_ != 0) send_word();
        return cursor.count();
      }
      argument_bytes = cursor.bytes();
      reserve(filled_ + argument_bytes);
    }
  }

 private:
  void put(OutputSpan span, bool is_text) {
    for (;; --span.most) {
      const auto byte = static_cast<uint8_t>(span.most != 0 ? *span.bytes++ : 0);
      word_ |= uint64_t{byte} << (8 * filled_++ % 64);
      if (filled_ == OutputRing::bytes_per_word && words_left_ != 0) send_word();
      if (span.most == 0 || (is_text && byte == 0)) return;
    }
  }

  void reserve(uint32_t bytes) {
    words_left_ = (bytes + OutputRing::bytes_per_word - 1) / OutputRing::bytes_per_word;
    window_end_ = position_ = Machine::fetch_add(&link_.counts->reserved, words_left_);
    word_ = OutputRing::starts_call;
    filled_ = 0;
  }

  void await_room() {
    while ((window_end_ = Machine::load(&link_.counts->window_end)) <= position_) {
      if (window_end_ == position_)
        Machine::store(&link_.counts->window_end,
                       Machine::load_from_host(&link_.ring->consumed) + OutputRing::capacity);
      else
        Machine::pause(position_ - window_end_);
    }
  }

  void send_word() {
    if (position_ == window_end_) await_room();
    if (--words_left_ == 0) word_ |= OutputRing::ends_call;
    Machine::store(&link_.ring->words[position_ % OutputRing::capacity], word_ | OutputRing::lap_of(position_));
    ++position_;
    word_ = filled_ = 0;
  }

  const OutputLink& link_;
  uint64_t word_ = 0;
  uint32_t filled_ = 0;      ///< Bytes: of the word, or while measuring of the call.
  uint32_t words_left_ = 0;  ///< 0 while measuring.
  uint64_t position_ = 0;
  uint64_t window_end_ = 0;
};

}  // namespace doorbell::device
