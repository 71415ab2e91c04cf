#pragma once

#include <array>
#include <variant>
#include <vector>

#include "plugin/core/arena.h"
#include "plugin/core/session.h"
#include "plugin/core/submitter.h"
#include "plugin/core/transfer_list.h"

namespace doorbell {

/// All that a session gathers and leases, in a form that any thread can submit and clean up. Records are pooled, and
/// their lists keep their room.
///
/// What is gathered has the shape of a region: large steps, one batch, large steps. An operation that cannot keep its
/// place in that shape has what came before it submitted first. record.cc gathers, and record_submission.cc submits.
class Record final : private LaunchResources {
 public:
  explicit Record(Engine& engine);

  // Session's operations.
  void open(Session::Urgency urgency);
  void after(Fence fence);
  DeviceAddress take_scratch(std::size_t bytes, std::size_t alignment);
  void release_when_complete(DeviceAddress address) { releases_.push_back(address); }
  void copy_to_device(const Transfer& transfer, bool read_now);
  void copy_to_host(const Transfer& transfer);
  void copy_on_device(const Transfer& transfer, Route route);
  void copy_block(const BlockTransfer& transfer, Route route);
  void fill(DeviceRange range, std::uint8_t value);
  void launch(const Kernel& kernel, const LaunchRequest& request);
  /// Leaves the record clean.
  void run();
  /// Hands the record to the tracker or the courier.
  Fence detach(Completion completion);
  /// For a session that ends early. Returns false if the device may still use the record's memory.
  bool cancel() noexcept;

  Engine& engine() const { return engine_; }
  std::size_t pinned_bytes() const { return pinned_.used(); }

  // For the courier and the tracker.
  std::span<const Fence> predecessors() const { return predecessors_; }
  /// Submits the rest, however long that takes, and hands the record to the tracker.
  Fence submit_detached();
  Submitter& submitter() { return submitter_; }
  /// Once the device is done: ends the kernel's Service, delivers the small copies and returns the leases.
  void settle();
  Completion completion() const { return completion_; }
  /// Forgets a settled session.
  void reset();

  Record* next = nullptr;  ///< For the list that holds it.

 private:
  struct Copy {
    Transfer transfer;
    Route route;
  };
  struct BlockCopy {
    BlockTransfer transfer;
    Route route;
  };
  struct Fill {
    DeviceRange range;
    std::uint8_t value;
  };
  using Step = std::variant<Copy, BlockCopy, Fill>;

  /// A small copy's last leg, from pinned memory to the program's.
  struct Delivery {
    Transfer transfer;
    DeviceAddress staged;
  };

  /// Each operation starts here, before it reads anything of the program's.
  void begin() {
    if (!begun_) begin_first_operation();
  }
  void begin_first_operation();
  bool past_copies_in() const { return kernel_ != nullptr || !out_.empty() || !closing_steps_.empty(); }
  void add_step(const Step& step, Route route, DeviceRange written, DeviceRange read);
  void publish_transfer(void (Observer::*receive)(const TransferEvent&), const Transfer& transfer, Route route) const;

  unsigned queue() const override { return submitter_.channel().number; }
  DeviceAddress workspace(std::size_t bytes) override;
  DeviceAddress scratch(std::size_t bytes, std::size_t alignment) override { return scratch_.take(bytes, alignment); }
  DeviceAddress upload(std::span<const std::byte> contents, std::size_t alignment) override;
  DeviceAddress upload_table(std::span<const std::uint64_t> words) override;

  /// Submits what is gathered, and leaves the session open.
  void flush(ChannelSet::Purpose purpose = ChannelSet::Purpose::awaited);
  /// As `flush`, then waits and delivers.
  void catch_up(ChannelSet::Purpose purpose = ChannelSet::Purpose::awaited);
  bool has_work() const { return !opening_steps_.empty() || has_batch() || !closing_steps_.empty(); }
  bool has_batch() const { return !in_.empty() || kernel_ != nullptr || !out_.empty(); }
  bool must_be_deferred();
  void take_place(ChannelSet::Purpose purpose);
  void await_predecessors();
  void await_earlier_work();
  void submit_steps(std::vector<Step>& steps);
  void submit_step(const Copy& copy);
  void stage(const Copy& copy);
  void submit_step(const BlockCopy& copy);
  void submit_step(const Fill& fill);
  /// Returns with the queue's submission lock still held.
  std::unique_lock<Mutex> submit_batch(bool awaited);
  void prepare_kernel(KernelDispatch& dispatch);
  void submit_kernel(const Batch& batch);
  void leave_room_for_stacks(std::uint32_t private_bytes);
  void deliver();
  void return_leases();

  Engine& engine_;
  Submitter submitter_;
  Arena pinned_;
  Arena scratch_;
  bool begun_ = false;
  bool placed_ = false;            ///< The predecessors are all submitted, and the submitter knows of them.
  bool reaches_host_ = false;      ///< Some step stages or reads the program's memory, which takes a thread's time.
  bool closes_on_device_ = false;  ///< Some closing step writes to the device.

  std::vector<Step> opening_steps_;
  TransferList in_;
  const Kernel* kernel_ = nullptr;
  LaunchRequest request_;
  std::vector<std::uint64_t> arguments_;
  std::array<std::uint32_t, 3> openacc_dimensions_{};
  TransferList out_;
  std::vector<Step> closing_steps_;

  std::vector<Fence> predecessors_;
  std::vector<Delivery> deliveries_;
  std::vector<DeviceAddress> releases_;
  std::vector<DeviceAddress> old_workspaces_;
  Completion completion_;
};

}  // namespace doorbell
