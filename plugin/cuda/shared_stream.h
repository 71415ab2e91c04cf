#pragma once

#include <memory>

#include "plugin/core/shared_stream.h"
#include "plugin/cuda/context.h"

namespace doorbell::cuda {

/// The program's stream, which stays the program's. Given null, a new one that takes turns with the default stream.
std::unique_ptr<SharedStream> share_stream(const Context& context, StreamHandle existing);

/// Orders one stream after another, on the device. One thread at a time uses it, with the context current.
class StreamLink {
 public:
  StreamLink() = default;
  StreamLink(const StreamLink&) = delete;
  ~StreamLink();

  /// What `later` is given from now on comes after what `earlier` holds now.
  void order(StreamHandle earlier, StreamHandle later);

 private:
  EventHandle event_ = nullptr;
};

}  // namespace doorbell::cuda
