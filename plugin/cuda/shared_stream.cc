#include "plugin/cuda/shared_stream.h"

namespace doorbell::cuda {
namespace {

class CudaSharedStream final : public SharedStream {
 public:
  CudaSharedStream(const Context& context, StreamHandle existing)
      : context_(context), stream_(existing), owned_(existing == nullptr) {
    context_.enter();
    if (owned_) api().stream_create(&stream_, 0);
  }

  ~CudaSharedStream() override {
    if (owned_) api().stream_destroy.if_possible(stream_);
  }

  void* handle() const override { return stream_; }

  void follow(SharedStream& earlier) override {
    context_.enter();
    link_.order(static_cast<StreamHandle>(earlier.handle()), stream_);
  }

  bool is_idle() override {
    context_.enter();
    return api().stream_query.unless(Result::not_ready, stream_);
  }

  void wait() override {
    context_.enter();
    api().stream_synchronize(stream_);
  }

 private:
  const Context& context_;
  StreamHandle stream_;
  bool owned_;
  StreamLink link_;
};

}  // namespace

std::unique_ptr<SharedStream> share_stream(const Context& context, StreamHandle existing) {
  return std::make_unique<CudaSharedStream>(context, existing);
}

StreamLink::~StreamLink() {
  if (event_ != nullptr) api().event_destroy.if_possible(event_);
}

void StreamLink::order(StreamHandle earlier, StreamHandle later) {
  if (event_ == nullptr) api().event_create(&event_, event_without_timing);
  // A wait is for the record that came last before it, so one event serves every time.
  api().event_record(event_, earlier);
  api().stream_wait_event(later, event_, 0);
}

}  // namespace doorbell::cuda
