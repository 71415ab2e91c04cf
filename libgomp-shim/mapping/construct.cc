#include "libgomp-shim/mapping/construct.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <exception>
#include <mutex>

#include "libgomp-shim/mapping/per_thread.h"
#include "libgomp-shim/mapping/planner.h"
#include "plugin/core/events.h"

namespace doorbell::mapping {
namespace {

/// Up to this size a copy may be held back, if nothing can tell.
constexpr std::size_t largest_held = 64_KiB;

/// Constructs that nobody has leased. They are never freed, because mappings remember their flights.
class Spares {
 public:
  [[gnu::noinline]] static Spares& instance() {
    static Spares& spares = *new Spares;
    return spares;
  }

  [[gnu::noinline]] Construct* take() {
    const std::lock_guard lock(mutex_);
    if (constructs_.empty()) return nullptr;
    Construct* const construct = constructs_.back();
    constructs_.pop_back();
    return construct;
  }

  [[gnu::noinline]] void put(Construct* construct) {
    const std::lock_guard lock(mutex_);
    constructs_.push_back(construct);
  }

 private:
  std::mutex mutex_;
  std::vector<Construct*> constructs_;
};

/// Each thread keeps one spare to itself, which serves all its constructs without `nowait`.
struct OwnSpare {
  Construct* construct = nullptr;

  ~OwnSpare() {
    if (construct) Spares::instance().put(construct);
  }
};

}  // namespace

/// Carries plans out. A region has two: one with its kernel, and one for its exit, which mostly needs no session.
class Construct::Execution {
 public:
  explicit Execution(Construct& construct) : construct_(construct) {}

  void run() {
    const ConstructScope scope = announce(false);
    const Landing landing{planner_.flight};
    plan_in_turn();
    carry_out(construct_.kernel);
    if (construct_.action_ != Action::region || construct_.items.empty()) return;
    planner_.exit_region(construct_.items);
    carry_out(nullptr);
  }

  Started start(std::span<const Fence> after, Completion completion) {
    const ConstructScope scope = announce(true);
    if (observed()) origin_ = current_origin();
    after_.assign(after.begin(), after.end());
    completion_ = completion;
    exit_is_due_ = construct_.action_ == Action::region && !construct_.items.empty();
    planner_.waiter.resume = {[](void* self) { static_cast<Execution*>(self)->resume(); }, this};
    return try_start();
  }

  void capture() {
    std::size_t bytes = 0;
    for (const Item& item : construct_.items) bytes += is_copied_privately(item) ? item.bytes : 0;
    captured_.resize(bytes);
    std::byte* next = captured_.data();
    for (Item& item : construct_.items) {
      if (!is_copied_privately(item)) continue;
      std::memcpy(next, pointer_to(item.host), item.bytes);
      item.host = address_of(std::exchange(next, next + item.bytes));
    }
  }

 private:
  /// Whatever happens, nobody is left waiting.
  struct Landing {
    Flight& flight;
    ~Landing() { flight.land(); }
  };

  static bool is_copied_privately(const Item& item) {
    return item.kind == Item::Kind::private_copy && item.has(Item::to) && item.host != 0 && item.bytes != 0;
  }

  Device& device() const { return construct_.target_->device(); }

  ConstructScope announce(bool nowait) const {
    const Site& site = construct_.site_;
    static constexpr ConstructKind kinds[][2] = {{ConstructKind::target, ConstructKind::target},
                                                 {ConstructKind::enter_data, ConstructKind::data_begin},
                                                 {ConstructKind::exit_data, ConstructKind::data_end},
                                                 {ConstructKind::update, ConstructKind::update}};
    const ConstructKind kind = kinds[static_cast<unsigned>(construct_.action_)][site.is_data_region];
    return {{kind, nowait, site.code, site.source}, construct_.target_->number()};
  }

  /// Returns false if the construct has become a waiter.
  bool plan() {
    planner_.bind(*construct_.target_, construct_.site_);
    if (construct_.action_ == Action::exit) return planner_.exit(construct_.items, construct_.undoes_entry_);
    if (construct_.action_ != Action::update)
      return planner_.enter(construct_.items, construct_.action_ == Action::region);
    planner_.update(construct_.items);
    return true;
  }

  void plan_in_turn() {
    planner_.waiter.resume = {[](void* self) { static_cast<Execution*>(self)->resumed_ = true; }, this};
    while (!plan()) [[unlikely]] {
      poll_until([this] { return resumed_.load(); });
      resumed_ = false;
    }
  }

  Started try_start() {
    if (!plan()) return {.fence = {}, .chainable = false};
    const Plan& plan = planner_.plan;
    const bool changes_table_later = exit_is_due_ && (plan.transient || plan.attaches);
    const bool chainable = plan.to_host.empty() && !changes_table_later;
    return {detach(construct_.kernel, after_), chainable};
  }

  /// For work on another construct's thread, or on core's, where there is no caller to tell of a failure.
  template <class Work>
  void on_behalf(Work work) noexcept try {
    std::optional<OriginScope> scope;
    if (observed()) scope.emplace(origin_);
    work();
  } catch (const std::exception& error) {
    fatal_without_exit_handlers(error.what());  // They would wait for this construct.
  }

  void resume() {
    on_behalf([this] { try_start(); });
  }

  void carry_out(const Kernel* kernel) {
    if (!kernel && planner_.plan.only_releases()) return release();
    if (needs_session(kernel)) {
      Session session(device());
      fill(session, kernel);
      session.run();
    }
    release();
  }

  Fence detach(const Kernel* kernel, std::span<const Fence> after) {
    if (!needs_session(kernel)) {
      settle();
      return {};
    }
    Fence fence;
    {
      Session session(device());
      for (const Fence& earlier : after) session.after(earlier);
      fill(session, kernel);
      // The session may be complete before `detach` returns. The later of the two goes on.
      parties_.store(2, std::memory_order_relaxed);
      fence = session.detach({[](void* self) { static_cast<Execution*>(self)->arrive(); }, this});
    }
    planner_.flight.submitted(fence);
    arrive();
    return fence;
  }

  void arrive() {
    if (parties_.fetch_sub(1, std::memory_order_acq_rel) == 1) on_behalf([this] { settle(); });
  }

  void settle() {
    planner_.flight.land();
    release();
    if (std::exchange(exit_is_due_, false)) {
      planner_.exit_region(construct_.items);
      detach(nullptr, {});
    } else if (completion_.call) {
      completion_.call(completion_.context);
    }
  }

  /// Waits for what cannot be followed on the device, and does the whole plan if it is simple enough.
  bool needs_session(const Kernel* kernel) {
    const Plan& plan = planner_.plan;
    for (const Flight::Number& flight : plan.await_on_host) flight.await_copies(device());
    if (plan.shows_addresses) device().complete_held_copies();
    if (kernel || (plan.transfers() && !may_hold())) return true;
    for (const Flight::Number& flight : plan.await_on_device) flight.await_copies(device());
    for (const Plan::Copy& copy : plan.to_device)
      device().hold_copy_to_device(copy.device, pointer_to(copy.host), copy.bytes);
    for (const Plan::Store& store : plan.stores) device().hold_pointer(store.pointer, store.value);
    return false;
  }

  /// Whether the plan only fills new mappings, which nothing can look at before the next session.
  bool may_hold() const {
    const Plan& plan = planner_.plan;
    return construct_.action_ == Action::enter && !plan.overwrites_present && !plan.shows_addresses &&
           plan.to_host.empty() &&
           std::ranges::all_of(plan.to_device, [](const Plan::Copy& copy) { return copy.bytes <= largest_held; });
  }

  void fill(Session& session, const Kernel* kernel) {
    const Plan& plan = planner_.plan;
    for (const Flight::Number& flight : plan.await_on_device)
      if (const std::optional<Fence> fence = flight.await_submission()) session.after(*fence);

    packed_begin_ = Plan::pack_bytes;
    packed_end_ = 0;
    for (const Plan::Copy& copy : plan.to_device) write(session, copy.device, pointer_to(copy.host), copy.bytes);
    if (plan.has_private_items) place_private_items(session);
    for (const Plan::Store& store : plan.stores) write(session, store.pointer, &store.value, sizeof store.value);
    if (packed_begin_ < packed_end_)
      session.copy_to_device(plan.pack + packed_begin_, &pack_image_[packed_begin_], packed_end_ - packed_begin_);

    if (kernel) {
      arguments_.clear();
      for (const Item& item : construct_.items)
        if (item.has(Item::argument)) arguments_.push_back(item.result);
      construct_.request.arguments = arguments_;
      const std::uint32_t read_only = plan.pack != 0 || plan.has_private_items ? kernel->read_only_arguments() : 0;
      construct_.request.only_reads_inputs = read_only != 0 && planner_.only_reads_inputs(construct_.items, read_only);
      session.launch(*kernel, construct_.request);
    }
    for (const Plan::Copy& copy : plan.to_host) session.copy_to_host(pointer_to(copy.host), copy.device, copy.bytes);
  }

  /// What goes to the pack is gathered in its image, with whatever lies between: all of the pack is new. Every
  /// source outlasts the session.
  void write(Session& session, DeviceAddress to, const void* from, std::size_t bytes) {
    const DeviceAddress pack = planner_.plan.pack;
    const std::size_t offset = to - pack;
    // Observers are owed each variable's own transfer.
    if (pack == 0 || offset >= Plan::pack_bytes || observed()) return session.stream_to_device(to, from, bytes);
    std::memcpy(&pack_image_[offset], from, bytes);
    packed_begin_ = std::min(packed_begin_, offset);
    packed_end_ = std::max(packed_end_, offset + bytes);
  }

  void place_private_items(Session& session) {
    std::vector<Item>& items = construct_.items;
    for (Item& item : items) {
      if (item.kind != Item::Kind::private_copy || (item.host == 0 && item.has(Item::to))) continue;
      const std::size_t alignment = std::size_t{1} << item.alignment_log2;
      const std::size_t bytes = std::max<std::size_t>(item.bytes, 1);
      DeviceAddress address = planner_.plan.take_from_pack(bytes, alignment, 0);
      if (address == 0) address = session.scratch(bytes, alignment);
      if (is_copied_privately(item)) write(session, address, pointer_to(item.host), item.bytes);
      item.result = address - item.bias;
    }
    for (const Item& item : items) {
      if (item.kind != Item::Kind::private_pointer) continue;
      const Item& holder = items[item.host];
      write(session, holder.result + holder.bias + item.bytes, &items[item.bias].result, sizeof(DeviceAddress));
    }
  }

  void release() {
    for (const DeviceAddress address : planner_.plan.releases) device().release(address);
    for (const Completion& resumption : planner_.plan.resumptions) resumption.call(resumption.context);
  }

  Construct& construct_;
  Planner planner_;
  std::vector<std::uint64_t> arguments_;
  std::vector<std::byte> captured_;

  std::vector<Fence> after_;
  Completion completion_;
  Origin origin_;
  bool exit_is_due_ = false;
  std::atomic<unsigned> parties_ = 0;
  std::atomic<bool> resumed_ = false;

  std::size_t packed_begin_ = 0;
  std::size_t packed_end_ = 0;
  std::array<std::byte, Plan::pack_bytes> pack_image_{};
};

Construct::Construct() : execution_(std::make_unique<Execution>(*this)) {}

Construct::~Construct() = default;

Construct::Lease Construct::lease(Target& target, Action action, const Site& site) {
  Construct* construct = std::exchange(per_thread<OwnSpare>().construct, nullptr);
  if (!construct) [[unlikely]] {
    construct = Spares::instance().take();
    if (!construct) construct = new Construct;
  }
  construct->target_ = &target;
  construct->action_ = action;
  construct->undoes_entry_ = false;
  construct->site_ = site;
  construct->items.clear();
  construct->kernel = nullptr;
  construct->request = {};
  return Lease(construct);
}

void Construct::Return::operator()(Construct* construct) const noexcept {
  OwnSpare* const own = existing_per_thread<OwnSpare>;
  if (own && !own->construct)
    own->construct = construct;
  else
    Spares::instance().put(construct);
}

void Construct::run() { execution_->run(); }

void Construct::run_exit() {
  // A region that only hands device addresses to a library, often in an inner loop, has nothing to undo.
  const auto is_address = [](const Item& item) { return item.kind == Item::Kind::address; };
  if (std::ranges::all_of(items, is_address) && !observed()) return;
  action_ = Action::exit;
  undoes_entry_ = true;
  execution_->run();
}

void Construct::capture() { execution_->capture(); }

Construct::Started Construct::start(std::span<const Fence> after, Completion completion) {
  return execution_->start(after, completion);
}

}  // namespace doorbell::mapping
