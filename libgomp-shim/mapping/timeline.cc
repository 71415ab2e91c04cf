#include "libgomp-shim/mapping/timeline.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "libgomp-shim/mapping/backoff.h"
#include "libgomp-shim/mapping/devices.h"
#include "libgomp-shim/mapping/per_thread.h"

namespace doorbell::mapping {

class Timeline::State {
 public:
  ~State() {
    wait_for_all();
    poll_until([this] {
      const std::lock_guard lock(mutex_);
      return visitors_ == 0;
    });
  }

  bool busy() const { return oldest_.load(std::memory_order_acquire) != next_; }

  /// With no construct, the job only watches its predecessors, and nothing follows it.
  void submit(Construct::Lease construct, std::span<const Dependence> dependences, Completion completion) {
    if (next_ - oldest_.load(std::memory_order_acquire) == max_open) [[unlikely]]
      wait_for(next_ - max_open);

    std::unique_lock lock(mutex_);
    Job& job = open_job(std::move(construct), completion);
    const Serial serial = next_ - 1;
    for_each_predecessor(dependences, serial, [&](Serial predecessor) { link(slot(predecessor), job); });
    if (job.construct) record(dependences, serial, job);
    if (job.blockers != 0) return;
    Agenda agenda;
    agenda.ready.push(job);
    work_off(agenda, lock);
  }

  bool has_predecessors(std::span<const Dependence> dependences) {
    bool found = false;
    for_each_predecessor(dependences, next_, [&](Serial) { found = true; });
    return found;
  }

  void wait(std::span<const Dependence> dependences) {
    for_each_predecessor(dependences, next_, [this](Serial predecessor) { wait_for(predecessor); });
  }

  void wait_to_follow(std::span<const Dependence> dependences, const Target& target) {
    for_each_predecessor(dependences, next_, [&](Serial predecessor) {
      const Job& job = slot(predecessor);
      poll_until([&] { return job.phase.load(std::memory_order_acquire) != Phase::blocked; });
      if (job.target != &target || !job.started.chainable) wait_for(predecessor);
    });
  }

  void wait_for_all() {
    for (Serial serial = oldest_.load(std::memory_order_acquire); serial != next_; ++serial)
      if (!wait_for(serial)) return;
  }

 private:
  /// Jobs are numbered from 1, in the order of their submission.
  using Serial = std::uint64_t;
  static constexpr Serial max_open = 4096;
  /// A job that gives the device nothing to do passes its predecessors' fences on, if they are few.
  static constexpr std::size_t max_inherited_fences = 8;

  enum class Phase { blocked, started, done };

  struct Job {
    struct Successor {
      Job* job;
      bool blocked;
    };

    State* owner = nullptr;
    Construct::Lease construct;
    Completion completion;
    Target* target = nullptr;
    /// An exit must see the references that its predecessors will drop, so it never follows them on the device.
    bool may_follow = false;

    std::atomic<Phase> phase = Phase::done;
    Construct::Started started{};
    /// What it starts behind, and from then on what its successors do.
    std::vector<Fence> fences;
    std::vector<Successor> successors;
    unsigned blockers = 0;
    /// Its start, its completion and its predecessors. A job that ran behind another on the device is not done before
    /// that one has dropped its references.
    unsigned unfinished = 0;
    Job* next = nullptr;
  };

  /// First in, first out, through Job::next.
  class JobQueue {
   public:
    void push(Job& job) {
      job.next = nullptr;
      (first_ ? last_->next : first_) = &job;
      last_ = &job;
    }
    Job* pop() { return first_ ? std::exchange(first_, first_->next) : nullptr; }

   private:
    Job* first_ = nullptr;
    Job* last_ = nullptr;
  };

  /// What one thread has found to do. A long chain unwinds in a loop over this, and not by recursion.
  struct Agenda {
    JobQueue ready;
    JobQueue finished;
  };

  struct Accesses {
    Serial writer = 0;
    std::vector<Serial> readers;
  };

  Job& slot(Serial serial) { return jobs_[(serial - first_in_ring_) % max_open]; }

  bool is_open(Serial serial) {
    return serial >= oldest_.load(std::memory_order_acquire) &&
           slot(serial).phase.load(std::memory_order_acquire) != Phase::done;
  }

  Job& open_job(Construct::Lease construct, Completion completion) {
    if (oldest_.load(std::memory_order_relaxed) == next_) first_in_ring_ = next_;  // Short bursts reuse warm slots.
    if (next_ - first_in_ring_ == jobs_.size() && jobs_.size() < max_open) jobs_.emplace_back().owner = this;
    Job& job = slot(next_++);
    job.target = construct ? &construct->target() : nullptr;
    job.may_follow = construct && construct->action() != Action::exit;
    job.construct = std::move(construct);
    job.completion = completion;
    job.phase.store(Phase::blocked, std::memory_order_relaxed);
    job.fences.clear();
    job.successors.clear();
    job.unfinished = 2;
    return job;
  }

  template <class Visit>
  void for_each_predecessor(std::span<const Dependence> dependences, Serial end, Visit visit) {
    const auto visit_open = [&](Serial serial) {
      if (is_open(serial)) visit(serial);
    };
    visit_open(last_bare_transfer_);
    if (!dependences.empty()) visit_open(last_all_memory_);
    for (const Dependence& dependence : dependences) {
      if (dependence.kind == Dependence::Kind::all_memory) {
        const Serial first = std::max(last_all_memory_, oldest_.load(std::memory_order_acquire));
        for (Serial serial = first; serial < end; ++serial) visit_open(serial);
      } else if (const auto entry = accesses_.find(dependence.address); entry != accesses_.end()) {
        visit_open(entry->second.writer);
        if (dependence.kind == Dependence::Kind::out) std::ranges::for_each(entry->second.readers, visit_open);
      }
    }
  }

  void record(std::span<const Dependence> dependences, Serial serial, const Job& job) {
    if (dependences.empty() && job.construct->action() != Action::region) last_bare_transfer_ = serial;
    if (accesses_.size() >= prune_at_) [[unlikely]]
      prune();
    for (const Dependence& dependence : dependences) {
      if (dependence.kind == Dependence::Kind::all_memory) {
        last_all_memory_ = serial;
        continue;
      }
      Accesses& accesses = accesses_[dependence.address];
      if (dependence.kind == Dependence::Kind::out) {
        accesses.writer = serial;
        accesses.readers.clear();
      } else {
        if (accesses.readers.size() == accesses.readers.capacity())
          std::erase_if(accesses.readers, [this](Serial reader) { return !is_open(reader); });
        accesses.readers.push_back(serial);
      }
    }
  }

  void prune() {
    const auto open = [this](Serial serial) { return is_open(serial); };
    std::erase_if(accesses_, [&](const auto& entry) {
      return !open(entry.second.writer) && std::ranges::none_of(entry.second.readers, open);
    });
    prune_at_ = 2 * accesses_.size() + max_open;
  }

  /// Puts `job` behind a predecessor on the device, if that is exact.
  static bool chain(const Job& predecessor, Job& job) {
    if (predecessor.phase.load(std::memory_order_relaxed) != Phase::started || !predecessor.started.chainable ||
        !job.may_follow || job.target != predecessor.target)
      return false;
    job.fences.insert(job.fences.end(), predecessor.fences.begin(), predecessor.fences.end());
    return true;
  }

  static void link(Job& predecessor, Job& job) {
    if (!predecessor.successors.empty() && predecessor.successors.back().job == &job) return;
    const bool blocked = !chain(predecessor, job);
    predecessor.successors.push_back({&job, blocked});
    job.blockers += blocked;
    ++job.unfinished;
  }

  static void unblock(Job::Successor& successor, Agenda& agenda) {
    successor.blocked = false;
    if (--successor.job->blockers == 0) agenda.ready.push(*successor.job);
  }

  static void count_down(Job& job, Agenda& agenda) {
    if (--job.unfinished == 0) agenda.finished.push(job);
  }

  void work_off(Agenda& agenda, std::unique_lock<std::mutex>& lock) noexcept try {
    ++visitors_;
    while (true) {
      if (Job* finished = agenda.finished.pop())
        finish(*finished, agenda, lock);
      else if (Job* ready = agenda.ready.pop())
        start(*ready, agenda, lock);
      else
        break;
    }
    --visitors_;
  } catch (const std::exception& error) {
    fatal_without_exit_handlers(error.what());  // They would wait for this job.
  }

  static void start(Job& job, Agenda& agenda, std::unique_lock<std::mutex>& lock) {
    if (!job.construct) return agenda.finished.push(job);
    lock.unlock();
    const Construct::Started started = job.construct->start(job.fences, {on_completion, &job});

    lock.lock();
    job.started = started;
    if (started.fence.ticket != 0)
      job.fences.assign(1, started.fence);
    else if (job.fences.size() > max_inherited_fences)
      job.started.chainable = false;
    job.phase.store(Phase::started, std::memory_order_release);
    for (Job::Successor& successor : job.successors)
      if (chain(job, *successor.job)) unblock(successor, agenda);
    count_down(job, agenda);
  }

  static void on_completion(void* context) {
    Job& job = *static_cast<Job*>(context);
    std::unique_lock lock(job.owner->mutex_);
    Agenda agenda;
    count_down(job, agenda);
    job.owner->work_off(agenda, lock);
  }

  void finish(Job& job, Agenda& agenda, std::unique_lock<std::mutex>& lock) {
    for (Job::Successor& successor : job.successors) {
      if (successor.blocked) unblock(successor, agenda);
      count_down(*successor.job, agenda);
    }
    job.construct.reset();
    const Completion completion = job.completion;
    job.phase.store(Phase::done, std::memory_order_release);
    Serial oldest = oldest_.load(std::memory_order_relaxed);
    while (oldest != next_ && slot(oldest).phase.load(std::memory_order_relaxed) == Phase::done) ++oldest;
    oldest_.store(oldest, std::memory_order_release);
    if (!completion.call) return;
    lock.unlock();
    completion.call(completion.context);
    lock.lock();
  }

  /// Needs no lock, because only this thread gives a slot to another job. Gives up in the exit handlers that a kernel's
  /// call of `exit` runs, where no wait can succeed.
  bool wait_for(Serial serial) {
    if (!is_open(serial)) return true;
    const Job& job = slot(serial);
    const auto phase = [&] { return job.phase.load(std::memory_order_acquire); };

    poll_until([&] { return phase() != Phase::blocked; });
    if (job.target) {
      job.target->device().wait(job.started.fence);
      if (!job.target->device().is_complete(job.started.fence)) return false;
    }
    poll_until([&] { return phase() == Phase::done; });
    return true;
  }

  std::mutex mutex_;
  std::atomic<Serial> oldest_ = 1;  ///< Every job before it is done.
  unsigned visitors_ = 0;           ///< Threads that will take the mutex again.

  // The owning thread changes these under the mutex, and so reads them without it.
  std::deque<Job> jobs_;
  Serial first_in_ring_ = 1;
  Serial next_ = 1;

  // The owning thread's alone.
  std::unordered_map<HostAddress, Accesses> accesses_;
  std::size_t prune_at_ = max_open;
  Serial last_all_memory_ = 0;
  Serial last_bare_transfer_ = 0;
};

Timeline& Timeline::of_this_thread() { return per_thread<Timeline>(); }

Timeline* Timeline::busy_on_this_thread() {
  Timeline* const own = existing_per_thread<Timeline>;
  return own && own->state_->busy() ? own : nullptr;
}

Timeline::Timeline() : state_(std::make_unique<State>()) {}

Timeline::~Timeline() = default;

void Timeline::submit(Construct::Lease construct, std::span<const Dependence> dependences, Completion completion) {
  state_->submit(std::move(construct), dependences, completion);
}

bool Timeline::when_done(std::span<const Dependence> dependences, Completion completion) {
  if (!state_->has_predecessors(dependences)) return false;
  state_->submit(nullptr, dependences, completion);
  return true;
}

void Timeline::wait(std::span<const Dependence> dependences) { state_->wait(dependences); }

void Timeline::wait_to_follow(std::span<const Dependence> dependences, const Target& target) {
  state_->wait_to_follow(dependences, target);
}

void Timeline::wait_for_all() { state_->wait_for_all(); }

}  // namespace doorbell::mapping
