/* Memory that is shared by descriptor: between two processes, through a thousand lives, and with every mistake. */
/* { dg-do run } */
/* { dg-require { !host && !stock } } */
/* { dg-options "-D_GNU_SOURCE -I$srcdir/../plugin/interop/include -L$prefix/lib/doorbell -ldoorbell-interop" } */
/* { dg-options "-Wl,--allow-shlib-undefined" } */
/* { dg-case processes } */
/* { dg-case cycles } */
/* On a GPU that is shared, each of its launches waits for a time slice. */
/* { dg-alone { gpu } } */
/* { dg-case mistakes } */
#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "support/sharing.h"

enum { BYTES = 2 << 20, WORDS = 64, OFFSET = 4096 };

static int* mapped(doorbell_memory memory) {
  void* pointer = NULL;
  SUCCEEDS(doorbell_map_memory(memory, OFFSET, WORDS * sizeof(int), &pointer));
  return pointer;
}

/* Sets each word to `factor` times what it held, plus its index, and returns the last. */
static int update(int* words, int factor) {
  int last = 0;
#pragma omp target teams num_teams(1) thread_limit(1) is_device_ptr(words) map(from : last)
  {
    for (int i = 0; i < WORDS; i++) words[i] = (factor == 0 ? 0 : words[i] * factor) + i;
    last = words[WORDS - 1];
  }
  return last;
}

/* Sends a handle with its descriptor, or receives one. */
static void pass(int channel, doorbell_memory_handle* handle, int sends) {
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
  struct iovec data = {handle, sizeof *handle};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  struct cmsghdr* rights = CMSG_FIRSTHDR(&message);
  *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  if (sends) memcpy(CMSG_DATA(rights), &handle->fd, sizeof(int));
  CHECK((sends ? sendmsg(channel, &message, 0) : recvmsg(channel, &message, 0)) == sizeof *handle);
  memcpy(&handle->fd, CMSG_DATA(rights), sizeof(int));
}

static void share_between_processes(void) {
  int channel[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
  const pid_t child = fork();
  close(channel[child != 0]);
  require_device();
  doorbell_memory_handle handle;
  doorbell_memory memory = 0;
  if (child == 0) {
    pass(channel[1], &handle, 0);
    SUCCEEDS(doorbell_import_memory(0, &handle, &memory));
    CHECK(update(mapped(memory), 10) == 11 * (WORDS - 1));
    SUCCEEDS(doorbell_destroy_memory(memory));
    exit(0);
  }

  doorbell_memory_handle copy = handle = foreign_memory(BYTES);
  copy.fd = dup(handle.fd);
  SUCCEEDS(doorbell_import_memory(0, &copy, &memory));
  update(mapped(memory), 0);
  pass(channel[0], &handle, 1);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);

  int seen[WORDS] = {0};
  CHECK(omp_target_associate_ptr(seen, mapped(memory), sizeof seen, 0, 0) == 0);
#pragma omp target update from(seen)
  for (int i = 0; i < WORDS; i++) CHECK(seen[i] == 11 * i);
  CHECK(omp_target_disassociate_ptr(seen, 0) == 0);
  SUCCEEDS(doorbell_destroy_memory(memory));
}

/* On NVIDIA GPUs, the bytes that the driver counts. On the simulator, the files that are mapped. */
static size_t memory_in_use(void) {
  size_t free = 0, total = 0;
  void* cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (cuda != NULL && ((int (*)(size_t*, size_t*))dlsym(cuda, "cuMemGetInfo_v2"))(&free, &total) == 0)
    return total - free;
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[512]; fgets(line, sizeof line, maps) != NULL;) total += strstr(line, "/memfd:") ? BYTES : 0;
  fclose(maps);
  return total;
}

static void cycle(int count) {
  for (int i = 0; i < count; i++) {
    const doorbell_memory_handle handle = foreign_memory(BYTES);
    doorbell_memory memory = 0;
    SUCCEEDS(doorbell_import_memory(0, &handle, &memory));
    CHECK(update(mapped(memory), 0) == WORDS - 1);
    SUCCEEDS(doorbell_destroy_memory(memory));
  }
}

static void leak_nothing(void) {
  enum { CYCLES = 1000 };
  cycle(3);
  const int descriptors = open_descriptors();
  const size_t memory = memory_in_use();
  cycle(CYCLES);
  CHECK(open_descriptors() == descriptors);
  /* A GPU's figure includes other processes', such as the tests beside this one, so it can only show a leak per cycle.
   */
  CHECK(memory_in_use() < memory + (size_t)CYCLES * BYTES * 9 / 10);
}

static void refuse_mistakes(void) {
  const doorbell_memory_handle good = foreign_memory(BYTES);
  const int descriptors = open_descriptors();
  doorbell_memory memory = 0;
  doorbell_memory_handle bad = good;
  bad.fd = 999;
  EXPECT(DOORBELL_INVALID, "descriptor 999 is not open", doorbell_import_memory(0, &bad, &memory));
  bad.fd = open("/dev/null", O_RDWR);
  EXPECT(DOORBELL_INVALID, "", doorbell_import_memory(0, &bad, &memory));
  CHECK(close(bad.fd) == 0);

  bad = good, bad.size *= 64;
  EXPECT(DOORBELL_INVALID, "", doorbell_import_memory(0, &bad, &memory));
  bad = good, bad.size = 0;
  EXPECT(DOORBELL_INVALID, "0 bytes", doorbell_import_memory(0, &bad, &memory));
  bad = good, bad.adapter_uuid[15] ^= 0xff;
  EXPECT(DOORBELL_WRONG_ADAPTER, "from adapter", doorbell_import_memory(0, &bad, &memory));
  bad = good, bad.type = DOORBELL_MEMORY_D3D12_HEAP;
  EXPECT(DOORBELL_UNSUPPORTED, "DOORBELL_MEMORY_D3D12_HEAP", doorbell_import_memory(0, &bad, &memory));
  bad.type = 10;
  EXPECT(DOORBELL_INVALID, "10 is not one of", doorbell_import_memory(0, &bad, &memory));
  EXPECT(DOORBELL_INVALID, "no GPU", doorbell_import_memory(omp_get_initial_device(), &good, &memory));
  EXPECT(DOORBELL_INVALID, "`memory` is null", doorbell_import_memory(0, &good, NULL));
  EXPECT(DOORBELL_OUT_OF_MEMORY, "the device has", doorbell_allocate_memory(0, UINT64_MAX, &memory));
  CHECK(memory == 0 && is_open(good.fd) && open_descriptors() == descriptors);

  doorbell_adapter adapter;
  SUCCEEDS(doorbell_get_adapter(0, &adapter));
  CHECK(strlen(adapter.pci_address) == strlen("0000:3b:00.0"));
  bad = good;
  memcpy(bad.adapter_uuid, adapter.uuid, sizeof adapter.uuid);
  SUCCEEDS(doorbell_import_memory(0, &bad, &memory));
  CHECK(!is_open(good.fd));

  void* pointer = NULL;
  EXPECT(DOORBELL_INVALID, "past the end", doorbell_map_memory(memory, BYTES - 1, 2, &pointer));
  EXPECT(DOORBELL_INVALID, "past the end", doorbell_map_memory(memory, 8, UINT64_MAX, &pointer));
  EXPECT(DOORBELL_UNSUPPORTED, "exported again", doorbell_export_memory(memory, &bad));
  EXPECT(DOORBELL_INVALID, "not a semaphore", doorbell_destroy_semaphore(memory));
  CHECK(pointer == NULL);

  /* Had this not waited for the region, that would fault. */
  int* words = mapped(memory);
#pragma omp target nowait is_device_ptr(words)
  for (int i = 0; i < 20000; i++) ((volatile int*)words)[i % WORDS] = i;
  SUCCEEDS(doorbell_destroy_memory(memory));
#pragma omp taskwait
  EXPECT(DOORBELL_INVALID, "has been destroyed", doorbell_destroy_memory(memory));
  EXPECT(DOORBELL_INVALID, "has been destroyed", doorbell_map_memory(memory, 0, 1, &pointer));

  static const char* const absent[] = {NULL,          NULL,          "OPAQUE_WIN32",   "WIN32_KMT",
                                       "D3D12_FENCE", "D3D11_FENCE", "NVSCISYNC",      "KEYED_MUTEX",
                                       "MUTEX_KMT",   NULL,          "TIMELINE_WIN32", NULL};
  doorbell_semaphore semaphore = 0;
  for (int type = 0; type <= 11; type++) {
    const doorbell_semaphore_handle wrong = {.type = type, .fd = open("/dev/null", O_RDWR)};
    EXPECT(absent[type] ? DOORBELL_UNSUPPORTED : DOORBELL_INVALID, absent[type] ? absent[type] : "",
           doorbell_import_semaphore(0, &wrong, &semaphore));
    CHECK(close(wrong.fd) == 0);
  }
  cycle(1);
}

int main(int argc, char** argv) {
  if (is_case(argc, argv, "processes")) {
    share_between_processes();
    return 0;
  }
  require_device();
  is_case(argc, argv, "cycles") ? leak_nothing() : refuse_mistakes();
}
