// Loads, stores and atomic operations. Their rows are named by the mnemonic less its segment: "load_dword" serves
// flat_, global_, scratch_, buffer_ and s_load_dword alike.

#include "simulator/isa/memory.h"

#include <fmt/core.h>

#include <atomic>

#include "simulator/address_space.h"
#include "simulator/fault.h"
#include "simulator/isa/floats.h"

namespace doorbell::sim {
namespace {

u64 flat_address(const Wave& wave, const Step& step, unsigned lane) {
  const u64 displacement = wave.read<u32>(step.src[1], lane) + i64{step.offset};
  if (step.space == Space::flat) [[likely]]
    return wave.read<u64>(step.src[0], lane) + displacement;
  if (step.space == Space::scalar)
    return (wave.read<u64>(step.src[0]) + displacement) & -u64{step.semantics->bytes < 4 ? step.semantics->bytes : 4U};
  const u32 offset = wave.read<u32>(step.src[0], lane) + displacement;
  return (step.space == Space::local ? kLocalAperture : kPrivateAperture) + offset;
}

[[gnu::noinline, noreturn]] void leave_segment(const Wave& wave, u64 address) {
  const u32 offset = address;
  throw Fault(Fault::Kind::aperture,
              address < kPrivateAperture
                  ? fmt::format("access at offset {:#x} of {} bytes of team-local memory", offset, wave.lds.size())
                  : fmt::format("stack overflow: access at offset {:#x} of {} bytes of private memory", offset,
                                wave.scratch_per_lane),
              address);
}

[[gnu::always_inline]] inline std::byte* locate(const Wave& wave, u64 address, unsigned lane, u64 size, Use use) {
  if (std::byte* host = wave.memory->find(address, size, use)) [[likely]]
    return host;
  const u64 offset = static_cast<u32>(address);
  if (address - offset == kLocalAperture) {
    if (offset + size > wave.lds.size()) leave_segment(wave, address);
    return &wave.lds[offset];
  }
  if (address - offset == kPrivateAperture) {
    if (offset + size > wave.scratch_per_lane) leave_segment(wave, address);
    return wave.scratch + u64{lane} * wave.scratch_per_lane + offset;
  }
  return wave.memory->range(address, size, use);
}

/// Moves `count` elements of type T between memory and as many registers.
template <class T, unsigned count, Use use>
struct Transfer {
  static constexpr u64 kBytes = sizeof(T) * count;

  static uint32_t* data(Wave& wave, const Step& step) {
    return &wave.registers[use == Use::read ? step.dst.index : step.src[2].index];
  }

  /// One host access for the whole value, so that other threads never see half of a pointer.
  [[gnu::always_inline]] static void move(std::byte* host, uint32_t* words, size_t stride) {
    if constexpr (kBytes == 8) {
      u64 value = words[0] | u64{words[stride]} << 32;
      if constexpr (use == Use::write) {
        std::memcpy(host, &value, kBytes);
      } else {
        std::memcpy(&value, host, kBytes);
        words[0] = value;
        words[stride] = value >> 32;
      }
    } else {
      for (size_t i = 0; i < count; ++i) {
        T value = words[i * stride];
        if constexpr (use == Use::write) {
          std::memcpy(host + i * sizeof(T), &value, sizeof(T));
        } else {
          std::memcpy(&value, host + i * sizeof(T), sizeof(T));
          words[i * stride] = value;  // NOLINT(bugprone-signed-char-misuse): the sign is to be extended.
        }
      }
    }
  }

  static void scalar(Wave& wave, const Step& step) {
    move(locate(wave, flat_address(wave, step, 0), 0, kBytes, use), data(wave, step), 1);
  }

  static void lane_by_lane(Wave& wave, const Step& step) {
    const u64 exec = wave.exec();
    if ((exec & (exec - 1)) && step.wide) return step.wide(wave, step);
    for (u64 rest = exec; rest; rest &= rest - 1) {
      const unsigned lane = std::countr_zero(rest);
      move(locate(wave, flat_address(wave, step, lane), lane, kBytes, use), data(wave, step) + lane, kMaxLanes);
    }
  }

  static void all_lanes(Wave& wave, const Step& step) {
    alignas(64) Column<u32>::Spread spread[2];
    const bool flat = step.space == Space::flat;
    // The upper half of a 32-bit address is its aperture.
    const u64 aperture = step.space == Space::local ? kLocalAperture : kPrivateAperture;
    Column<u64> base(wave, step.src[0], spread[0]);
    Column<u32> displacement(wave, step.src[1], spread[1]);
    const u64 keep = flat ? ~0ULL : 0xffff'ffff, add = flat ? 0 : aperture, offset = i64{step.offset};
    unsigned first = 0;
    for (u64 rest = wave.exec(); rest; rest >>= kBatch, first += kBatch) {
      alignas(64) u64 addresses[kBatch];
      for (size_t lane = 0; lane < kBatch; ++lane)
        addresses[lane] = ((base[lane] + displacement[lane] + offset) & keep) | add;
      if (static_cast<u32>(rest)) batch(wave, addresses, rest, first, data(wave, step) + first);
      base.next_batch();
      displacement.next_batch();
    }
  }

  static void batch(Wave& wave, const u64* addresses, u32 active, unsigned first, uint32_t* __restrict words) {
    const unsigned leader = std::countr_zero(active);
    const u64 start = addresses[leader];
    u64 scattered = 0, varied = 0;
    for (size_t lane = 0; lane < kBatch; ++lane) {
      const u64 distance = addresses[lane] - start;
      scattered |= distance - lane * kBytes;
      varied |= distance;
    }
    const bool whole = active == ~0U, is_private = start >> 32 == kPrivateAperture >> 32;
    if (whole && !scattered && !is_private) {
      std::byte* __restrict host = locate(wave, start, 0, kBatch * kBytes, use);
      for (size_t lane = 0; lane < kBatch; ++lane) move(host + lane * kBytes, words + lane, kMaxLanes);
    } else if (!varied) {
      // One variable for all lanes, or the same place in each lane's stack.
      std::byte* __restrict host = locate(wave, start, first, kBytes, use);
      const size_t pitch = is_private ? wave.scratch_per_lane : 0;
      for (u32 rest = active; rest; rest &= rest - 1) {
        const size_t lane = std::countr_zero(rest);
        move(host + lane * pitch, words + lane, kMaxLanes);
      }
    } else {
      for (u32 rest = active; rest; rest &= rest - 1) {
        const unsigned lane = std::countr_zero(rest);
        move(locate(wave, addresses[lane], first + lane, kBytes, use), words + lane, kMaxLanes);
      }
    }
  }
};

template <class T, unsigned count, Use use>
void add_transfer(Table& table, std::string_view names) {
  using Move = Transfer<T, count, use>;
  Semantics semantics{.kind = use == Use::read ? Kind::load : Kind::store, .run = Move::scalar, .bytes = Move::kBytes};
  std::string scalar_names = "scalar_" + std::string(names);
  for (size_t at = 0; (at = scalar_names.find(' ', at)) != std::string::npos;) scalar_names.insert(++at, "scalar_");
  table.add(scalar_names, semantics);
  if constexpr (count <= 4) {
    semantics.run = Move::lane_by_lane;
    semantics.avx2 = with_avx2<Move::all_lanes>;
    semantics.avx512 = with_avx512<Move::all_lanes>;
    table.add(names, semantics);
  }
}

template <class T, class Op>
void update(Wave& wave, const Step& step) {
  for_each_lane(step.space == Space::scalar ? 1 : wave.exec(), [&](unsigned lane) {
    const u64 address = flat_address(wave, step, lane);
    std::byte* host = locate(wave, address, lane, sizeof(T), Use::write);
    if (address % sizeof(T))
      throw Fault(Fault::Kind::aperture, fmt::format("atomic access to misaligned address {:#x}", address), address);
    const std::atomic_ref word(*reinterpret_cast<Bits<T>*>(host));
    const T data = wave.read<T>(step.src[2], lane), expected = wave.read<T>(step.src[3], lane);
    Bits<T> old = word.load();
    while (!word.compare_exchange_weak(old, bits<T>(Op{}(from_bits<T>(old), data, expected)))) {
    }
    wave.write(step.dst, lane & step.dst.lane_mask, old);
  });
}

template <class T, class Op>
constexpr Semantics atomic(Op) {
  return {.kind = Kind::atomic, .run = update<T, Op>, .result = type_of<T>(), .bytes = sizeof(T)};
}

/// `older` is what gfx9 and gfx10 append to the operation, in place of its type.
template <class T>
void add_integer_atomics(Table& table, std::string_view width, const std::string& older) {
  using Signed = std::make_signed_t<T>;
  const auto add = [&](const std::string& old_name, const std::string& names, const Semantics& semantics) {
    table.add(names + " " + old_name + older, semantics, width);
  };
  add("swap", "swap_b# wrxchg_b# storexchg_b#", atomic<T>([](T, T data, T) { return data; }));
  add("cmpswap", "cmpswap_b# cmpst_b# cmpstore_b#",
      atomic<T>([](T old, T data, T expected) { return old == expected ? data : old; }));
  add("add", "add_u#", atomic<T>([](T old, T data, T) { return old + data; }));
  add("sub", "sub_u#", atomic<T>([](T old, T data, T) { return old - data; }));
  add("and", "and_b#", atomic<T>([](T old, T data, T) { return old & data; }));
  add("or", "or_b#", atomic<T>([](T old, T data, T) { return old | data; }));
  add("xor", "xor_b#", atomic<T>([](T old, T data, T) { return old ^ data; }));
  add("umin", "min_u#", atomic<T>([](T old, T data, T) { return data < old ? data : old; }));
  add("umax", "max_u#", atomic<T>([](T old, T data, T) { return data > old ? data : old; }));
  add("smin", "min_i#", atomic<Signed>([](Signed old, Signed data, Signed) { return data < old ? data : old; }));
  add("smax", "max_i#", atomic<Signed>([](Signed old, Signed data, Signed) { return data > old ? data : old; }));
  add("inc", "inc_u#", atomic<T>([](T old, T limit, T) { return old >= limit ? 0 : old + 1; }));
  add("dec", "dec_u#", atomic<T>([](T old, T limit, T) { return old == 0 || old > limit ? limit : old - 1; }));
}

template <class F>
void add_float_atomics(Table& table, std::string_view width, const std::string& older) {
  table.add("add_f#", atomic<F>([](F old, F data, F) { return old + data; }), width);
  table.add("min_f# min_num_f# fmin" + older, atomic<F>([](F old, F data, F) { return std::fmin(old, data); }), width);
  table.add("max_f# max_num_f# fmax" + older, atomic<F>([](F old, F data, F) { return std::fmax(old, data); }), width);
}

/// Turns a buffer descriptor and an offset for the whole wave into an offset in one lane's private memory.
void buffer_offset(Wave& wave, const Step& step) {
  const u64 base = wave.read<u64>(step.src[0]) & 0xffff'ffff'ffff;
  const u64 distance = base - reinterpret_cast<u64>(wave.scratch);
  if (distance > u64{wave.scratch_per_lane} * wave.size())
    throw Fault(Fault::Kind::instruction, "buffers other than the stack are not simulated");
  wave.write_scalar<u32>(step.dst.index, (distance + wave.read<u32>(step.src[1])) / wave.size());
}

}  // namespace

Access::Access(const Wave& wave, const Step& step)
    : lanes(step.space == Space::scalar ? 1 : wave.exec()), bytes(step.semantics->bytes) {
  for_each_lane(lanes, [&](unsigned lane) { addresses[lane] = flat_address(wave, step, lane); });
}

void add_memory_operations(Table& table) {
  add_transfer<uint8_t, 1, Use::read>(table, "load_ubyte load_u8");
  add_transfer<int8_t, 1, Use::read>(table, "load_sbyte load_i8");
  add_transfer<u16, 1, Use::read>(table, "load_ushort load_short load_u16 load_b16");
  add_transfer<i16, 1, Use::read>(table, "load_sshort load_i16");
  add_transfer<u32, 1, Use::read>(table, "load_dword load_b32");
  add_transfer<u32, 2, Use::read>(table, "load_dwordx2 load_b64");
  add_transfer<u32, 3, Use::read>(table, "load_dwordx3 load_b96");
  add_transfer<u32, 4, Use::read>(table, "load_dwordx4 load_b128");
  add_transfer<u32, 8, Use::read>(table, "load_dwordx8 load_b256");
  add_transfer<u32, 16, Use::read>(table, "load_dwordx16 load_b512");
  add_transfer<uint8_t, 1, Use::write>(table, "store_byte store_b8");
  add_transfer<u16, 1, Use::write>(table, "store_short store_b16");
  add_transfer<u32, 1, Use::write>(table, "store_dword store_b32");
  add_transfer<u32, 2, Use::write>(table, "store_dwordx2 store_b64");
  add_transfer<u32, 3, Use::write>(table, "store_dwordx3 store_b96");
  add_transfer<u32, 4, Use::write>(table, "store_dwordx4 store_b128");
  add_integer_atomics<u32>(table, "32", "");
  add_integer_atomics<u64>(table, "64", "_x2");
  add_float_atomics<float>(table, "32", "");
  add_float_atomics<double>(table, "64", "_x2");
  table.add(".buffer_offset", {Kind::scalar, buffer_offset, Type::u32, {Type::u64, Type::u32}});
}

}  // namespace doorbell::sim
