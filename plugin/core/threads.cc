#include "plugin/core/threads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <vector>

#include "plugin/core/error.h"

namespace doorbell {

std::atomic<bool> in_forked_child{false};

namespace {

template <class Signature>
Signature* openmp_routine(const char* name) {
  return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, name));
}

/// A host runtime that binds threads has narrowed the first thread to one place before we could look.
void add_openmp_places(cpu_set_t& cores) {
  if (!std::getenv("OMP_PROC_BIND") && !std::getenv("OMP_PLACES") && !std::getenv("GOMP_CPU_AFFINITY")) return;
  const auto count_places = openmp_routine<int()>("omp_get_num_places");
  const auto count_cores = openmp_routine<int(int)>("omp_get_place_num_procs");
  const auto list_cores = openmp_routine<void(int, int*)>("omp_get_place_proc_ids");
  if (!count_places || !count_cores || !list_cores) return;
  for (int place = 0; place < count_places(); ++place) {
    std::vector<int> members(count_cores(place));
    list_cores(place, members.data());
    for (const int core : members) CPU_SET(core, &cores);
  }
}

const cpu_set_t& process_cores() {
  static const cpu_set_t cores = [] {
    cpu_set_t found;
    CPU_ZERO(&found);
    sched_getaffinity(getpid(), sizeof found, &found);
    add_openmp_places(found);
    return found;
  }();
  return cores;
}

/// Reads either version's files. Where there is no limit they hold "max" or -1.
std::optional<unsigned> quota_of_group(const std::string& folder) {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::max(quota / period, 1L);
}

}  // namespace

std::optional<unsigned> cgroup_core_quota(const std::string& membership, const std::string& mount) {
  std::optional<unsigned> tightest;
  std::ifstream lines(membership);
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group)) {
    if (!controllers.empty() && fmt::format(",{},", controllers).find(",cpu,") == std::string::npos) continue;
    // Every ancestor's quota binds too, and in a container the group's own may be at the mount's root.
    for (group += '/'; !group.empty();) {
      group.resize(group.find('/') == std::string::npos ? 0 : group.rfind('/'));
      if (const auto quota = quota_of_group(fmt::format("{}/{}{}", mount, controllers, group)))
        tightest = std::min(*quota, tightest.value_or(*quota));
    }
  }
  return tightest;
}

unsigned usable_cores() {
  static const unsigned count = [] {
    const unsigned allowed = std::max(CPU_COUNT(&process_cores()), 1);
    return std::min(allowed, cgroup_core_quota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(allowed));
  }();
  return count;
}

pthread_t start_thread(const char* name, std::function<void()> body, std::size_t min_stack_bytes) {
  // The mask is inherited, so that no signal can arrive before the new thread has blocked it.
  struct BlockedSignals {
    sigset_t before;
    BlockedSignals() {
      sigset_t blocked;
      sigfillset(&blocked);
      for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGPIPE})
        sigdelset(&blocked, fault);
      pthread_sigmask(SIG_BLOCK, &blocked, &before);
    }
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const blocked;

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  std::size_t stack_bytes = 0;
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  if (stack_bytes < min_stack_bytes) pthread_attr_setstacksize(&attributes, min_stack_bytes);

  using Body = std::function<void()>;
  const auto enter = [](void* handed_over) -> void* {
    (*std::unique_ptr<Body>(static_cast<Body*>(handed_over)))();
    return nullptr;
  };
  auto* const handed_over = new Body(std::move(body));
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, enter, handed_over);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    delete handed_over;
    fail("cannot start the thread {}: {}", name, std::strerror(error));
  }
  pthread_setname_np(thread, name);
  pthread_setaffinity_np(thread, sizeof(cpu_set_t), &process_cores());
  return thread;
}

bool in_signal_handler() {
  int interrupted = 0;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* flag) {
        _Unwind_GetIPInfo(frame, static_cast<int*>(flag));
        return *static_cast<int*>(flag) != 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &interrupted);
  return interrupted != 0;
}

void watch_for_fork() {
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
}

}  // namespace doorbell
