#include "plugin/core/host_copy.h"

#include <algorithm>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "plugin/core/threads.h"

namespace doorbell {

void copy_past_caches(DeviceAddress to, DeviceAddress from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __SSE2__
  done = std::min(bytes, -to % cache_line);
  std::memcpy(pointer_to(to), pointer_to(from), done);
  for (; bytes - done >= cache_line; done += cache_line) {
#pragma GCC unroll 4
    for (std::size_t part = 0; part < cache_line / sizeof(__m128i); ++part)
      _mm_stream_si128(pointer_to<__m128i>(to + done) + part, _mm_loadu_si128(pointer_to<__m128i>(from + done) + part));
  }
  _mm_sfence();
#endif
  std::memcpy(pointer_to(to + done), pointer_to(from + done), bytes - done);
}

}  // namespace doorbell
