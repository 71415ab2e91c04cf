#include <fcntl.h>
#include <gmock/gmock.h>

#include <set>

#include "plugin/core/descriptor.h"
#include "plugin/cuda/driver.h"
#include "testsuite/unit/cuda/stand_in.h"

namespace doorbell {
namespace {

int open_descriptors() {
  int count = 0;
  for (int descriptor = 0; descriptor < 256; ++descriptor) count += fcntl(descriptor, F_GETFD) >= 0;
  return count;
}

void share_everything(Sharing& sharing) {
  const std::unique_ptr<SharedMemory> own = sharing.allocate_exportable(1);
  MemoryFile file = own->export_file();
  const OwnedDescriptor descriptor(file.descriptor);
  file.offset = 4096;
  EXPECT_EQ(sharing.import_memory(file)->range().bytes, 2_MiB - 4096);

  const ForeignView view = sharing.view({}, true);
  const auto semaphore = sharing.import_semaphore(ExternalSemaphore::Kind::timeline, descriptor.get());
  semaphore->wait(1, view.stream->handle());
  semaphore->signal(2, view.stream->handle());
  EXPECT_GE(fcntl(descriptor.get(), F_GETFD), 0);
}

TEST(CudaSharing, AFailureOfAnyCallLeaksNoObjectAndNoDescriptor) {
  setenv("XDG_CACHE_HOME", "/dev/null", 1);
  stand_in::reset();
  const std::unique_ptr<Driver> driver = cuda::open_driver();
  const std::unique_ptr<Backend> backend = driver->start(0);
  const long objects = stand_in::counts().live_objects;
  const int descriptors = open_descriptors();

  std::set<std::string> reported;
  for (long call = 1;; ++call) {
    stand_in::reset();
    stand_in::fail_call(call);
    try {
      share_everything(backend->sharing());
      if (stand_in::failed_call().empty()) break;
    } catch (const DriverError& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(stand_in::failed_call()));
      reported.insert(stand_in::failed_call());
    }
    ASSERT_EQ(stand_in::counts().live_objects, objects) << stand_in::failed_call();
    ASSERT_EQ(open_descriptors(), descriptors) << stand_in::failed_call();
  }
  stand_in::reset();
  EXPECT_THAT(reported, testing::IsSupersetOf({"cuMemSetAccess", "cuExternalMemoryGetMappedBuffer",
                                               "cuImportExternalSemaphore", "cuSignalExternalSemaphoresAsync"}));
  EXPECT_THROW(backend->sharing().import_memory({MemoryFile::Kind::dma_buf, 0, 4096, 0, false}), Unsupported);
}

}  // namespace
}  // namespace doorbell
