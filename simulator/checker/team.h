#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "simulator/checker/checker.h"
#include "simulator/checker/launch.h"
#include "simulator/checker/twin.h"
#include "simulator/device/work_group.h"

namespace doorbell::sim {

/// Runs one work-group's steps, and checks each of them.
class Team final : public GroupObserver {
 public:
  Team(Checker& checker, Launch& launch, const WorkGroup& group);

  void run(Wave& wave, const Step*& step, const Step* end) override;
  void paused(const Wave& wave) override;
  void barrier_released() override;

 private:
  /// What is kept for each wave.
  struct Member {
    uint64_t horizon = 0;
    /// It has read with an atomic access, after which a fence moves its horizon.
    bool has_heard = false, has_heard_other_teams = false;
    bool has_slept = false;
    unsigned courtesies = 0;
    std::vector<uint64_t> returns;
    std::unique_ptr<Twin> twin;
    Launch::Stack stack{};
  };

  /// A memory step that is about to run.
  struct Visit {
    Wave& wave;
    const Step& step;
    const Step* const end;  ///< Of the step's block.
    Member& member;
    const Access access;
    uint64_t tracked = 0;    ///< The lanes that touch a region.
    uint64_t unwritten = 0;  ///< Those of them that may read what was never written.
    uint64_t racing = 0;     ///< Those whose loads race, if the values are used.
    Stamp racing_write{};
    std::unique_lock<std::mutex> storing{};
  };

  /// How the accesses of one step are stamped and judged.
  struct Stamping {
    Horizon seen;
    uint64_t first_lane, per_lane;  ///< A lane's stamp, less its bytes, is a sum of these.
    uint64_t counted_bytes;
  };

  /// The latest of GCC's loads whose lanes do not follow one another.
  struct Gather {
    uint64_t pc;
    unsigned wave;
    Access access;
  };

  // team.cc
  void access(Wave& wave, Member& member, const Step& step, const Step* end);
  const Place& place_of(uint64_t address, uint64_t pc);
  const Place& find_place(uint64_t address, uint8_t& hint);
  void check_places(Visit& visit);
  void check_stack(Visit& visit);
  void watch(const Visit& visit, bool after);
  void explain(const Wave& wave, const Step& step, const Fault& fault) const;
  unsigned thread_of(const Wave& wave, unsigned lane) const;
  [[noreturn]] void report(const Wave& wave, uint64_t pc, unsigned lane, const std::string& what,
                           const std::string& details) const;

  // team_order.cc
  bool is_own(uint64_t address) const;
  CodeFacts::Purpose purpose_of(const Visit& visit);
  void before_synchronising(const Visit& visit);
  void after_synchronising(const Visit& visit);
  void acquire(Member& member);

  // team_regions.cc
  void check_region(Visit& visit, const Place& place, uint64_t lanes);
  bool is_redundant(const Visit& visit, const Place& place, unsigned lane);
  bool check_row(Visit& visit, const Place& place);
  void check_edge(Visit& visit, const Place& place, unsigned lane);
  void check_borders(const Visit& visit, const Place& place, uint64_t lanes);
  void find_marks(const Visit& visit);
  void check_races(Visit& visit, const Place& place, uint64_t lanes);
  Stamping stamping(const Visit& visit, const Place& place, uint64_t lanes);

  // team_races.cc
  void check_lanes(const Visit& visit, uint64_t lanes);
  void check_update(const Visit& visit, const Place& place, uint64_t lanes);
  void judge_write(const Visit& visit, Region& region, unsigned lane, uint64_t word, Stamp mine, const Horizon& seen);
  void judge_read(Visit& visit, unsigned lane, Stamp mine, Stamp write) const;
  bool has_finished_storing(const Visit& visit, Stamp write);
  [[noreturn]] void report_race(const Wave& wave, const Step& step, unsigned lane, uint64_t address, Stamp earlier,
                                const char* verb) const;

  // team_twins.cc
  void check_atomic(Visit& visit, const Place& place, uint64_t lanes);
  void check_stored(const Visit& visit);
  void follow_load(const Visit& visit);
  Twin& twin_of(const Visit& visit);
  const BadRead& last_bad_read(const Member& member, unsigned lane) const;
  [[noreturn]] void report_dependence(const Wave& wave, const Step& step, unsigned lane, const char* what,
                                      const BadRead& read) const;

  Checker& checker_;
  Launch& launch_;
  const WorkGroup& group_;
  const uint64_t number_;
  std::vector<Member> members_;
  const bool has_barriers_;
  std::array<std::pair<uint64_t, CodeFacts::Purpose>, 32> purposes_{};  ///< The latest that were asked for.
  std::optional<Gather> gather_;
  std::array<Borders::Touch, 31> touches_{};  ///< The latest that Launch::borders has been told of.
  uint64_t horizon_ = 0;                      ///< For the accesses of other teams.
  Circling circling_;

  TwinMemory twin_memory_;
  BadRead last_bad_read_;

  /// The places last used, and for each instruction the one that it is likely to use.
  std::array<Place, 16> places_;
  std::array<uint8_t, 256> hints_{};
  unsigned next_place_ = 0;
  uint64_t places_version_ = 0;
};

/// "write of 4 bytes at 0x1000".
std::string describe_access(const Step& step, uint64_t address);

/// Where the host keeps what a lane is about to access, or null.
const std::byte* contents_of(const Wave& wave, uint64_t address, unsigned lane, uint64_t size);

/// Whether a lane stores what is there already.
bool changes_nothing(const Wave& wave, const Step& step, const Access& access, unsigned lane);

/// Tells the private memories of a team's lanes apart, which all have the same addresses.
inline uint64_t address_in_team(const Wave& wave, uint64_t address, unsigned lane) {
  return address >= private_aperture ? address + (uint64_t{wave.index * max_lanes + lane} << 32) : address;
}

}  // namespace doorbell::sim
