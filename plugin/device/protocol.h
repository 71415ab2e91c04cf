// What the host and our code on an NVIDIA GPU say to each other. Both sides compile this file.
#pragma once

// The GPU has no C++ library, but Clang supplies this header by itself.
#include <stdint.h>

namespace doorbell::device {

inline constexpr uint32_t warp_lanes = 32;

struct Move {
  uint64_t to;
  uint64_t from;  ///< Below sizeof(Envelope), an offset into the envelope that holds the move.
  uint64_t bytes;
};

/// A whole region in one message: its arguments, the data to move before and after it, and the ticket to report. It
/// travels as a kernel's parameter or in a slot of the ring, so that the device need not fetch it piece by piece.
struct Envelope {
  static constexpr uint32_t capacity = 46;
  static constexpr uint32_t words_per_move = sizeof(Move) / 8;

  uint64_t ticket : 48;  ///< 0: report nothing.
  uint64_t timing : 16;  ///< 1 more than the place in Mailbox::times for this one's; 0 for none.
  uint16_t slot;         ///< The region that a dispatcher is to run; 0 for none.
  uint8_t used_words;    ///< Of `words`.
  uint8_t first_in;      ///< Where in `words` the moves in begin. The arguments begin at 0.
  uint8_t in_count;      ///< Moves before the region.
  uint8_t first_out;
  uint8_t out_count;  ///< Moves after the region.
  uint8_t last : 1;   ///< A dispatcher leaves after this one.
  /// The one move in is of whole 4-byte words in the envelope, to memory that the region only reads. Every team can
  /// then make it, which is quicker than to wait for the first.
  uint8_t repeats_move_in : 1;
  uint64_t words[capacity];
};
inline constexpr uint32_t envelope_header_words = 2;

/// The bus delivers 16 aligned bytes at one instant and promises no more, so each piece says which envelope it is of.
struct alignas(16) Piece {
  uint32_t data[3];
  uint32_t stamp;  ///< The envelope's number in the ring's history, from 1. Written last.
};
static_assert(sizeof(Envelope) == warp_lanes * sizeof(Piece::data), "a warp reads an envelope with one load");

constexpr uint32_t pieces_for(uint32_t used_words) { return ((envelope_header_words + used_words) * 2 + 2) / 3; }

/// One queue's pinned memory.
struct Mailbox {
  static constexpr uint32_t slots = 128;

  alignas(128) uint64_t reached;  ///< The last ticket that is complete.
  /// A dispatcher that has waited long enough for envelope N sets `parting` to N and looks once more. Then it either
  /// clears `parting` and serves N, or sets `gone` to N. The host looks here after it has published N, so at least one
  /// side sees the other.
  alignas(128) uint32_t parting;
  uint32_t gone;
  uint32_t interrupted;  ///< A dispatcher lost the GPU for a time slice: another process is using it.
  /// In nanoseconds of the GPU's timer.
  struct alignas(16) {
    uint64_t start;
    uint64_t end;
  } times[3 * 512];
  alignas(512) Piece ring[slots][warp_lanes];
};

/// One queue's device memory, by which the teams of a kernel find the first and the last of them. All are zero between
/// kernels.
struct Tally {
  alignas(128) uint32_t started;
  alignas(128) uint32_t delivered;
  alignas(128) uint32_t finished;
};

/// The parameter of every kernel that takes an envelope.
struct Parcel {
  Mailbox* mailbox;
  Tally* tally;         ///< Null: the kernel only takes its arguments from the envelope, and its teams go uncounted.
  uint32_t next_stamp;  ///< Of the first envelope that a dispatcher will find in the ring.
  uint32_t linger_nanoseconds;  ///< How long a dispatcher waits for another.
  Envelope envelope;
};

/// A dispatcher is one block of this many warps.
inline constexpr uint32_t dispatcher_warps = 9;

/// The parameter of the kernel for moves that are too many or too large for an envelope. Block (x, y) takes slice y of
/// move x.
template <uint32_t move_count>
struct MoveListOf {
  static constexpr uint32_t capacity = move_count;
  static constexpr uint32_t block_warps = 8;
  static constexpr uint32_t slice_bytes = 8192;

  Mailbox* mailbox;
  Tally* tally;
  uint64_t ticket;  ///< 0: report nothing.
  Move moves[capacity];
};
using MoveList = MoveListOf<168>;
/// The start of the other. A launch takes microseconds longer for a parameter of that size.
using ShortMoveList = MoveListOf<8>;

/// The arguments of one of GCC's regions on our runtime. Warp 0 of a block is the team's initial thread, and the
/// others are the workers of its parallel regions.
struct RegionArguments {
  static constexpr uint32_t shared_stack_bytes = 2048;
  /// Programs written for GCC's runtime expect no more unless they ask.
  static constexpr uint32_t default_workers = dispatcher_warps - 1;
  static constexpr uint32_t max_workers = 31;

  uint64_t table;   ///< 0: its words follow this structure.
  uint64_t stacks;  ///< 0: they are in shared memory: the launch's own if they exceed `shared_stack_bytes`.
  uint32_t initial_stack_bytes;
  uint32_t worker_stack_bytes;
  uint32_t thread_limit;  ///< 0: none was asked for.
  uint32_t kernel : 31;   ///< Its number in the image, for incidents.
  /// Where teams are lanes, the next 32 are in the next block, so that a short loop reaches every multiprocessor.
  uint32_t interleaves_warps : 1;
};

/// Why a kernel is about to trap. In pinned memory, which outlives the fault.
struct Incident {
  enum Kind : uint32_t { none, aborted, exited, stack_overflow };

  Kind kind;
  uint32_t kernel;
  int32_t status;
};

}  // namespace doorbell::device
