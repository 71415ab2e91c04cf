#pragma once

namespace doorbell {

/// A stream of the driver's to which the program may submit too. See Session::take_place_in.
class SharedStream {
 public:
  virtual ~SharedStream() = default;

  /// The driver's own: a CUstream.
  virtual void* handle() const = 0;
  /// What it is given from now on comes after what `earlier` holds now. One thread at a time calls this.
  virtual void follow(SharedStream& earlier) { earlier.wait(); }
  virtual bool is_idle() = 0;
  virtual void wait() = 0;
};

}  // namespace doorbell
