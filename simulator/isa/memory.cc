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

[[gnu::always_inline]] inline u64 flat_address(const Wave& wave, const Step& step, unsigned lane) {
  const u64 displacement = wave.read<u32>(step.src[1], lane) + i64{step.offset};
  if (step.space == Space::flat) [[likely]]
    return wave.read<u64>(step.src[0], lane) + displacement;
  if (step.space == Space::scalar)
    return (wave.read<u64>(step.src[0]) + displacement) & -u64{step.semantics->bytes < 4 ? step.semantics->bytes : 4U};
  const u32 offset = wave.read<u32>(step.src[0], lane) + displacement;
  return (step.space == Space::local ? local_aperture : private_aperture) + offset;
}

/// The same in Space::flat for every lane, active or not.
[[gnu::target_clones("avx2", "default")]] void flat_addresses(const Wave& wave, const Step& step,
                                                              u64* __restrict addresses) {
  const Column<u64> base(wave, step.src[0]);
  const Column<u32> displacement(wave, step.src[1]);
  const i64 offset = step.offset;
  for (size_t lane = 0; lane < max_lanes; ++lane)
    addresses[lane] = base.at(0, lane) + displacement.at(0, lane) + offset;
}

/// Where the host keeps a range, or null. For private memory, that of lane 0.
[[gnu::always_inline]] inline std::byte* find(const Wave& wave, u64 address, u64 size, Use use) {
  if (address < local_aperture) [[likely]]
    return wave.memory->find(address, size, use);
  const u64 offset = static_cast<u32>(address);
  if (address - offset == local_aperture) return offset + size <= wave.lds.size() ? &wave.lds[offset] : nullptr;
  return address - offset == private_aperture && offset + size <= wave.scratch_per_lane ? wave.scratch + offset
                                                                                        : nullptr;
}

/// Deals with an access that `find` gave up on, which mostly means a fault.
[[gnu::noinline]] std::byte* locate_slowly(const Wave& wave, u64 address, u64 size, Use use) {
  const u32 offset = address;
  if (address - offset == local_aperture)
    throw Fault(Fault::Kind::aperture,
                fmt::format("access at offset {:#x} of {} bytes of team-local memory", offset, wave.lds.size()),
                address);
  if (address - offset == private_aperture)
    throw Fault(Fault::Kind::aperture,
                fmt::format("stack overflow: access at offset {:#x} of {} bytes of private memory", offset,
                            wave.scratch_per_lane),
                address);
  return wave.memory->range(address, size, use);
}

[[gnu::always_inline]] inline std::byte* locate(const Wave& wave, u64 address, unsigned lane, u64 size, Use use) {
  std::byte* const host = find(wave, address, size, use);
  if (!host) [[unlikely]]
    return locate_slowly(wave, address, size, use);
  return address >= private_aperture ? host + u64{lane} * wave.scratch_per_lane : host;
}

/// The addresses of a wave, as distances from that of its first active lane.
struct Spread {
  Spread(const Wave& wave, const Step& step, u64 exec) : leader(flat_address(wave, step, std::countr_zero(exec))) {
    constexpr u32 reach = 1 << 29;
    const Column<u32> low(wave, step.src[0]), high(wave, step.src[0].word(1)), displacement(wave, step.src[1]);
    const u32 leader_low = leader - step.offset, leader_high = (leader - step.offset) >> 32;
    const u32 flat = -u32{step.space == Space::flat};
    Batch<i32> lows{}, highs{};
    Batch<u32> far{};
    size_t first = 0;
    for (u64 rest = exec; rest; rest >>= batch_lanes, first += batch_lanes)
      for (size_t lane = 0; lane < batch_lanes; ++lane) {
        const u32 active = -u32{(static_cast<u32>(rest) & bit_of_lane[lane]) != 0};
        const u32 base = low.at(first, lane), sum = base + displacement.at(first, lane), difference = sum - leader_low;
        const auto distance = static_cast<i32>(difference & active);
        // The upper half of the whole difference must be no more than the sign of the lower.
        const u32 upper = high.at(first, lane) + (sum < base) - leader_high - (sum < leader_low);
        far[lane] |= active & (((upper ^ distance >> 31) & flat) | (distance + reach) / (2 * reach));
        lows[lane] = distance < lows[lane] ? distance : lows[lane];
        highs[lane] = distance > highs[lane] ? distance : highs[lane];
        distances[first / batch_lanes][lane] = distance;
      }
    u32 any_far = 0;
    for (size_t lane = 0; lane < batch_lanes; ++lane) {
      least = lows[lane] < least ? lows[lane] : least;
      most = highs[lane] > most ? highs[lane] : most;
      any_far |= far[lane];
    }
    is_near = !any_far;
  }

  /// The host's address that the distances count from, or null unless one piece of memory holds all the accesses.
  /// Distances in private memory then take in the lanes' own places.
  std::byte* locate(const Wave& wave, u64 bytes, Use use) {
    const u64 lowest = leader + least;
    std::byte* const host = is_near ? find(wave, lowest, i64{most} - least + bytes, use) : nullptr;
    if (host && lowest >= private_aperture) {
      const u32 pitch = wave.scratch_per_lane;
      for (u32 batch = 0; batch < distances.size(); ++batch)
        for (u32 lane = 0; lane < batch_lanes; ++lane) distances[batch][lane] += (batch * batch_lanes + lane) * pitch;
      most += (max_lanes - 1) * pitch;
    }
    return host ? host - least : nullptr;
  }

  u64 leader;
  i32 least = 0;
  i32 most = 0;
  bool is_near;  ///< Otherwise the distances mean nothing.
  std::array<Batch<i32>, max_lanes / batch_lanes> distances{};
};

/// Whether all the wave's lanes access consecutive elements of global memory.
template <class Simd>
bool is_row(const Wave& wave, const Step& step, u32 bytes) {
  if (wave.exec() != wave.all_lanes || step.space != Space::flat) return false;
  const Column<u32> low(wave, step.src[0]), high(wave, step.src[0].word(1)), displacement(wave, step.src[1]);
  // The elements follow one another in the vector operand, which must not wrap round.
  const bool in_base = step.src[0].is_vector();
  const Column<u32>& moving = in_base ? low : displacement;
  const u32 start = moving.at(0, 0), upper = high.at(0, 0);
  if ((in_base && step.src[1].is_vector()) || start > UINT32_MAX - max_lanes * bytes) return false;
  Batch<u32> uneven{};
  for (u32 first = 0; first < wave.size(); first += batch_lanes)
    for (u32 lane = 0; lane < batch_lanes; ++lane)
      uneven[lane] |=
          -u32{((moving.at(first, lane) - start - (first + lane) * bytes) | (high.at(first, lane) ^ upper)) != 0};
  return !Simd::to_mask(uneven);
}

/// Moves `count` elements of type T between memory and as many registers.
template <class T, unsigned count, Use use>
struct Transfer {
  static constexpr u64 total_bytes = sizeof(T) * count;

  static uint32_t* data(Wave& wave, const Step& step) {
    return &wave.registers[use == Use::read ? step.dst.index : step.src[2].index];
  }

  /// One host access for the whole value, so that other threads never see half of a pointer.
  [[gnu::always_inline]] static void move(std::byte* host, uint32_t* words, size_t stride) {
    if constexpr (total_bytes == 8) {
      u64 value = words[0] | u64{words[stride]} << 32;
      if constexpr (use == Use::write) {
        std::memcpy(host, &value, total_bytes);
      } else {
        std::memcpy(&value, host, total_bytes);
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
    move(locate(wave, flat_address(wave, step, 0), 0, total_bytes, use), data(wave, step), 1);
  }

  [[gnu::always_inline]] static void in_lane(Wave& wave, const Step& step, unsigned lane) {
    move(locate(wave, flat_address(wave, step, lane), lane, total_bytes, use), data(wave, step) + lane, max_lanes);
  }

  static void one_lane(Wave& wave, const Step& step) {
    const u64 exec = wave.exec();
    if (!is_one_lane(exec)) return step.wide(wave, step);
    in_lane(wave, step, std::countr_zero(exec));
  }

  [[gnu::noinline]] static void lane_by_lane(Wave& wave, const Step& step) {
    for_each_lane(wave.exec(), [&](unsigned lane) { in_lane(wave, step, lane); });
  }

  /// One batch of lanes, whose elements follow one another.
  [[gnu::always_inline]] static void move_row(std::byte* __restrict row, uint32_t* __restrict words) {
    // The team's next wave is likely to go on where this one stops.
    for (size_t at = 0; at < batch_lanes * total_bytes; at += 64)
      __builtin_prefetch(row + max_lanes * total_bytes + at);
#pragma GCC ivdep
    for (size_t lane = 0; lane < batch_lanes; ++lane) move(row + lane * total_bytes, words + lane, max_lanes);
  }

  /// Out of line, because the host reads its indices from memory faster than it takes them out of a vector.
  [[gnu::noinline]] static void move_scattered(std::byte* host, const Batch<i32>& places, uint32_t* words) {
#pragma GCC unroll 16
    for (size_t lane = 0; lane < batch_lanes; ++lane) {
      std::byte* const element = host + places[lane];
      __builtin_prefetch(element + 64);  // A lane may be walking along a row of its own.
      move(element, words + lane, max_lanes);
    }
  }

  /// Translates once for the whole wave, if all its addresses are near one another in one piece of memory.
  template <class Simd>
  static void all_lanes(Wave& wave, const Step& step) {
    const u64 exec = wave.exec();
    if (!exec) return;
    if (is_row<Simd>(wave, step, total_bytes))
      if (std::byte* const row = wave.memory->find(flat_address(wave, step, 0), wave.size() * total_bytes, use)) {
        uint32_t* const words = data(wave, step);
        for (size_t first = 0, end = wave.size(); first < end; first += batch_lanes)
          move_row(row + first * total_bytes, words + first);
        return;
      }

    Spread spread(wave, step, exec);
    std::byte* const host = spread.locate(wave, total_bytes, use);
    if (!host) return lane_by_lane(wave, step);
    size_t first = 0;
    for (u64 rest = exec; rest; rest >>= batch_lanes, first += batch_lanes) {
      uint32_t* __restrict const words = data(wave, step) + first;
      const Batch<i32>& places = spread.distances[first / batch_lanes];
      Batch<u32> apart;
      for (u32 lane = 0; lane < batch_lanes; ++lane)
        apart[lane] = -u32{places[lane] != static_cast<i32>(places[0] + lane * static_cast<u32>(total_bytes))};
      if ((rest & whole_batch) != whole_batch) {
        for_each_lane(rest & whole_batch, [&](unsigned lane) { move(host + places[lane], words + lane, max_lanes); });
      } else if (!Simd::to_mask(apart)) {
        move_row(host + places[0], words);
      } else if (use == Use::read && spread.least == spread.most) {
        std::byte* __restrict const variable = host;
#pragma GCC ivdep
        for (size_t lane = 0; lane < batch_lanes; ++lane) move(variable, words + lane, max_lanes);
      } else {
        move_scattered(host, places, words);
      }
    }
  }
};

template <class T, unsigned count, Use use>
void add_transfer(Table& table, std::string_view names) {
  using Move = Transfer<T, count, use>;
  Semantics semantics{
      .kind = use == Use::read ? Kind::load : Kind::store, .run = Move::scalar, .bytes = Move::total_bytes};
  std::string scalar_names = "scalar_" + std::string(names);
  for (size_t at = 0; (at = scalar_names.find(' ', at)) != std::string::npos;) scalar_names.insert(++at, "scalar_");
  table.add(scalar_names, semantics);
  if constexpr (count <= 4) {
    semantics.run = Move::one_lane;
    semantics.portable = Move::lane_by_lane;
    table.add(names, with_simd<Move>(semantics));
  }
}

template <class T, class Op>
struct Update {
  using Word = std::atomic_ref<Bits<T>>;
  static Word word_at(std::byte* host) { return Word(*reinterpret_cast<Bits<T>*>(host)); }

  /// Applies the operation in each of `lanes`, with one atomic operation of the host.
  [[gnu::noinline]] static void apply(Wave& wave, const Step& step, std::byte* host, u64 lanes) {
    std::array<T, max_lanes> seen;
    Bits<T> before = word_at(host).load();
    T value;
    do {
      value = from_bits<T>(before);
      for_each_lane(lanes, [&](unsigned lane) {
        seen[lane] = value;
        value = Op{}(value, wave.read<T>(step.src[2], lane), wave.read<T>(step.src[3], lane));
      });
    } while (!word_at(host).compare_exchange_weak(before, bits(value)));
    for_each_lane(lanes, [&](unsigned lane) { wave.write(step.dst, lane & step.dst.lane_mask, seen[lane]); });
  }

  /// Neighbouring lanes with one address, as in a reduction, go together.
  [[gnu::noinline]] static void in_runs(Wave& wave, const Step& step) {
    const Access access(wave, step);
    for (u64 rest = access.lanes; rest;) {
      const unsigned leader = std::countr_zero(rest);
      const u64 address = access.addresses[leader];
      u64 run = 0;
      do run |= rest & -rest, rest &= rest - 1;
      while (rest && address < private_aperture && access.addresses[std::countr_zero(rest)] == address);

      std::byte* const host = locate(wave, address, leader, sizeof(T), Use::write);
      if (address % sizeof(T))
        throw Fault(Fault::Kind::aperture, fmt::format("atomic access to misaligned address {:#x}", address), address);
      apply(wave, step, host, run);
    }
  }

  static void run(Wave& wave, const Step& step) {
    const bool is_full = wave.exec() == wave.all_lanes && step.space != Space::scalar;
    is_full ? step.wide(wave, step) : in_runs(wave, step);
  }

  /// A locked instruction of the host waits for all that precedes it. So every lane's outcome is worked out first,
  /// and a lane starts again only if its word has changed meanwhile.
  template <class Simd>
  static void all_lanes(Wave& wave, const Step& step) {
    Spread spread(wave, step, wave.all_lanes);
    std::byte* const host = spread.locate(wave, sizeof(T), Use::write);
    const unsigned batches = wave.size() / batch_lanes;
    u32 low_bits = spread.leader;
    for (const Batch<i32>& places : spread.distances)
      for (const i32 place : places) low_bits |= place;
    if (!host || low_bits % sizeof(T) || spread.distances[0][0] == spread.distances[0][1]) return in_runs(wave, step);

    const Column<T> data(wave, step.src[2]), expected(wave, step.src[3]);
    std::array<Batch<Bits<T>>, max_lanes / batch_lanes> before, after;
    for (size_t batch = 0; batch < batches; ++batch)
      for (size_t lane = 0; lane < batch_lanes; ++lane)
        before[batch][lane] = word_at(host + spread.distances[batch][lane]).load(std::memory_order_relaxed);
    for (size_t batch = 0; batch < batches; ++batch)
      for (size_t lane = 0; lane < batch_lanes; ++lane)
        after[batch][lane] = bits<T>(Op{}(from_bits<T>(before[batch][lane]), data.at(batch * batch_lanes, lane),
                                          expected.at(batch * batch_lanes, lane)));

    u64 failed = 0;
    const auto commit = [&](auto exchange) {
      for (size_t batch = 0; batch < batches; ++batch)
        for (size_t lane = 0; lane < batch_lanes; ++lane)
          if (!exchange(word_at(host + spread.distances[batch][lane]), before[batch][lane], after[batch][lane]))
              [[unlikely]]
            failed |= 1ULL << (batch * batch_lanes + lane);
    };
    const bool is_global = spread.leader < local_aperture;
    if (is_global) wave.scattered_atomics += wave.size();
    if (is_global && !(wave.is_alone && wave.memory->is_hidden(spread.leader)))
      commit([](Word word, Bits<T> guess, Bits<T> value) { return word.compare_exchange_strong(guess, value); });
    else  // No other thread can touch the words.
      commit([](Word word, Bits<T> guess, Bits<T> value) {
        if (word.load(std::memory_order_relaxed) != guess) return false;
        word.store(value, std::memory_order_relaxed);
        return true;
      });

    for (size_t batch = 0; batch < batches && step.dst.is_vector(); ++batch)
      for (unsigned word = 0; word < sizeof(T) / 4; ++word) {
        Batch<u32> part;
        for (size_t lane = 0; lane < batch_lanes; ++lane) part[lane] = before[batch][lane] >> 32 * word;
        Simd::merge(&wave.registers[step.dst.word(word).index + batch * batch_lanes], part,
                    ~failed >> batch * batch_lanes);
      }
    for_each_lane(failed, [&](unsigned lane) {
      apply(wave, step, host + spread.distances[lane / batch_lanes][lane % batch_lanes], 1ULL << lane);
    });
  }
};

template <class T, class Op>
constexpr Semantics atomic(Op) {
  using Work = Update<T, Op>;
  return with_simd<Work>(
      {.kind = Kind::atomic, .run = Work::run, .result = type_of<T>(), .bytes = sizeof(T), .portable = Work::in_runs});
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
  if (step.space == Space::flat && !is_one_lane(lanes))
    flat_addresses(wave, step, addresses.data());
  else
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
