// Constructs on the host device, whose memory a test can read.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>

#include "libgomp-shim/mapping/construct.h"
#include "libgomp-shim/mapping/devices.h"
#include "libgomp-shim/mapping/routines.h"

namespace doorbell::mapping {

/// Its body gets the region's arguments.
class TestKernel final : public Kernel {
 public:
  using Body = std::function<void(void** arguments)>;

  explicit TestKernel(Body body) : body_(std::move(body)) {}

  std::string_view name() const override { return function_.name; }

  void prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const override {
    dispatch.function = &function_;
    dispatch.append(address_of(&body_));
    dispatch.append(resources.upload(std::as_bytes(request.arguments), sizeof(void*)));
  }

 private:
  static void enter(const Body* body, void** arguments) { (*body)(arguments); }

  Body body_;
  Function function_{.name = "test", .handle = reinterpret_cast<std::uint64_t>(&enter)};
};

/// Holds whatever `on_load` adds.
class TestImage final : public Image {
 public:
  explicit TestImage(std::function<void(Target&)> on_load = [](Target&) {}) : on_load_(std::move(on_load)) {
    add_image(*this);
  }
  TestImage(const TestImage&) = delete;
  ~TestImage() override { remove_image(*this); }

  bool has_code_for(Architecture architecture) const override { return architecture == Architecture::host; }
  std::optional<std::string> mismatch(const DeviceInfo&) const override { return std::nullopt; }
  std::unique_ptr<LoadedImage> load(Target& target) override {
    on_load_(target);
    return std::make_unique<LoadedImage>();
  }

 private:
  std::function<void(Target&)> on_load_;
};

inline constexpr unsigned tofrom = Item::to | Item::from;

template <class T>
Item item(Item::Kind kind, const T& variable, unsigned flags = 0, std::size_t bytes = sizeof(T)) {
  return {.host = address_of(&variable),
          .bytes = bytes,
          .kind = kind,
          .alignment_log2 = 3,
          .flags = static_cast<std::uint16_t>(flags | Item::argument)};
}

template <class T>
Item map(const T& variable, unsigned flags = 0, std::size_t bytes = sizeof(T)) {
  return item(Item::Kind::storage, variable, flags, bytes);
}

inline int& int_at(void* address) { return *static_cast<int*>(address); }

class MappingTest : public testing::Test {
 protected:
  using Items = std::initializer_list<Item>;

  static Construct::Lease make(Action action, Items items, const Kernel* kernel = nullptr) {
    Construct::Lease construct = Construct::lease(*find_target(0), action, {.source = "test.c:1"});
    construct->items = items;
    construct->kernel = kernel;
    return construct;
  }

  static void enter(Items items) { make(Action::enter, items)->run(); }
  static void exit(Items items) { make(Action::exit, items)->run(); }
  static void update(Items items) { make(Action::update, items)->run(); }
  static void region(Items items, TestKernel::Body body) {
    const TestKernel kernel(std::move(body));
    make(Action::region, items, &kernel)->run();
  }

  template <class T>
  static bool present(const T& variable) {
    return target_is_present(static_cast<const void*>(&variable), 0);
  }
  template <class T>
  static T& on_device(T& variable) {
    return *static_cast<T*>(get_mapped_ptr(static_cast<const void*>(&variable), 0));
  }

  TestImage image_;
};

}  // namespace doorbell::mapping
