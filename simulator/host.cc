#include "simulator/host.h"

#include <fmt/core.h>
#include <link.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cctype>
#include <cstdlib>
#include <ctime>
#include <new>

namespace doorbell::sim {
namespace {

std::span<std::byte> map(size_t size, int flags, int file, uint64_t offset) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, file, offset);
  if (address == MAP_FAILED) throw std::bad_alloc();
  madvise(address, size, MADV_DONTFORK);
  return {static_cast<std::byte*>(address), size};
}

}  // namespace

void say(std::string_view message) {
  // Not through stdio: a thread that waits for the device may hold the stream's lock.
  const std::string line = fmt::format("doorbell: {}\n", message);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

void die(std::string_view message) {
  say(message);
  _exit(EXIT_FAILURE);
}

std::string setting(const char* name) {
  const char* text = getenv(name);
  std::string value = text ? text : "";
  for (char& c : value) c = std::tolower(static_cast<unsigned char>(c));
  value.erase(value.find_last_not_of(" \t") + 1);
  return value.erase(0, value.find_first_not_of(" \t"));
}

uint64_t now() {
  timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1'000'000'000ULL + time.tv_nsec;
}

unsigned host_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
}

Pages::Pages(size_t size) : bytes_(map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {}

Pages::Pages(size_t size, int file, uint64_t offset) : bytes_(map(size, MAP_SHARED, file, offset)) {}

Pages& Pages::operator=(Pages&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

Pages::~Pages() {
  if (!bytes_.empty()) munmap(data(), size());
}

std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* found) {
        LoadedObject& object = static_cast<std::vector<LoadedObject>*>(found)->emplace_back();
        object.path = info->dlpi_name;
        for (const Elf64_Phdr& segment : std::span(info->dlpi_phdr, info->dlpi_phnum))
          if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R))
            object.segments.emplace_back(reinterpret_cast<const char*>(info->dlpi_addr + segment.p_vaddr),
                                         segment.p_filesz);
        return 0;
      },
      &objects);
  return objects;
}

}  // namespace doorbell::sim
