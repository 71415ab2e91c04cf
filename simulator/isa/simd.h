// What loops over lanes need in order to use the host's SIMD instructions. The compiler vectorises the loops; only
// turning lanes into bits, which it does badly, is written for each instruction set.
#pragma once

#include <immintrin.h>

#include <array>
#include <cstdint>

#include "simulator/isa/wave.h"

#define DOORBELL_AVX2 gnu::target("avx2,fma,bmi,bmi2")
#define DOORBELL_AVX512 gnu::target("avx2,fma,bmi,bmi2,avx512f,avx512vl,avx512dq,avx512bw,avx512cd")

namespace doorbell::sim {

/// Lanes are taken so many at a time, which the compiler can keep in registers.
inline constexpr unsigned batch_lanes = 16;
inline constexpr uint32_t whole_batch = (1 << batch_lanes) - 1;

template <class T>
struct alignas(64) Batch : std::array<T, batch_lanes> {};

inline constexpr Batch<uint32_t> bit_of_lane = [] {
  Batch<uint32_t> lane_bits{};
  for (unsigned lane = 0; lane < batch_lanes; ++lane) lane_bits[lane] = 1U << lane;
  return lane_bits;
}();

struct Portable {
  /// Writes the active lanes of a batch.
  static void merge(uint32_t* __restrict dst, const Batch<uint32_t>& values, uint32_t active) {
    for (size_t lane = 0; lane < batch_lanes; ++lane) {
      const uint32_t value = values[lane], old = dst[lane];
      dst[lane] = active & bit_of_lane[lane] ? value : old;
    }
  }
};

struct Avx2 : Portable {
  /// One bit for each lane, whose value is zero or all ones.
  [[DOORBELL_AVX2]] static uint32_t to_mask(const Batch<uint32_t>& lanes) {
    const auto* signs = reinterpret_cast<const float*>(lanes.data());
    return _mm256_movemask_ps(_mm256_load_ps(signs)) | _mm256_movemask_ps(_mm256_load_ps(signs + 8)) << 8;
  }

  /// `Work::all_lanes`, compiled for this instruction set.
  template <class Work>
  [[DOORBELL_AVX2, gnu::flatten]] static void run(Wave& wave, const Step& step) {
    Work::template all_lanes<Avx2>(wave, step);
  }
};

struct Avx512 {
  [[DOORBELL_AVX512]] static uint32_t to_mask(const Batch<uint32_t>& lanes) {
    return _mm512_movepi32_mask(_mm512_load_si512(lanes.data()));
  }

  /// A masked store would hold up the next instruction's load.
  [[DOORBELL_AVX512]] static void merge(uint32_t* dst, const Batch<uint32_t>& values, uint32_t active) {
    __m512i merged = _mm512_load_si512(values.data());
    if ((active & whole_batch) != whole_batch) merged = _mm512_mask_mov_epi32(_mm512_load_si512(dst), active, merged);
    _mm512_store_si512(dst, merged);
  }

  template <class Work>
  [[DOORBELL_AVX512, gnu::flatten]] static void run(Wave& wave, const Step& step) {
    Work::template all_lanes<Avx512>(wave, step);
  }
};

template <class Work>
constexpr Semantics with_simd(Semantics semantics) {
  semantics.avx2 = Avx2::run<Work>;
  semantics.avx512 = Avx512::run<Work>;
  return semantics;
}

/// A source operand, which gives its value in any lane without a branch: a scalar is based on a vector of zeros.
template <class T>
class Column {
 public:
  Column(const Wave& wave, const Operand& operand)
      : words_(&wave.registers[operand.is_vector() ? operand.index : slot::zero_vector]),
        scalar_(operand.is_vector() ? 0 : wave.read<Word>(operand)) {}

  /// `first` is where a batch starts.
  T at(size_t first, size_t lane) const {
    const uint32_t* word = words_ + first + lane;
    if constexpr (sizeof(T) == 8)
      return from_bits<T>(word[0] | uint64_t{word[max_lanes]} << 32 | scalar_);
    else
      return from_bits<T>(word[0] | scalar_);
  }

 private:
  using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

  const uint32_t* words_;
  Word scalar_;
};

template <>
class Column<bool> {
 public:
  Column(const Wave& wave, const Operand& operand) : mask_(wave.read<uint64_t>(operand)) {}
  bool at(size_t first, size_t lane) const { return static_cast<uint32_t>(mask_ >> first) & bit_of_lane[lane]; }

 private:
  uint64_t mask_;
};

}  // namespace doorbell::sim
