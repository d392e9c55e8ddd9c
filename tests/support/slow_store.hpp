#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "engine/scene.hpp"
#include "support/temporary_folder.hpp"
#include "tiler/tiler.hpp"

namespace lodestream::testing {

/// A store of small nodes, so that a few points make a deep tree, behind storage that a test can
/// slow down or break.
class SlowStore {
 public:
  /// Called before each read of geometry, on the reading thread. It may sleep or throw.
  using Hook = std::function<void(const std::string& key)>;

  explicit SlowStore(const RecordSource& source) {
    Monitor monitor;
    const zarr::Destination root{folder_ / "store", "store"};
    root.create_folder();
    const auto manifest = tiler::build_layer(
        source, root.child("0"), {.scratch = folder_.path(), .node_capacity = 1024}, monitor);
    root.write_metadata(store::write_manifest({&manifest, 1}));
  }

  [[nodiscard]] Scene open(Hook hook = [](const std::string&) {}) const {
    auto data = std::make_shared<Scene::Data>();
    data->layers = store::open_layers(
        std::make_shared<Hooked>(zarr::open_folder(folder_ / "store"), std::move(hook)));
    return Scene(data);
  }

 private:
  class Hooked final : public zarr::Storage {
   public:
    Hooked(std::shared_ptr<Storage> real, Hook hook)
        : real_(std::move(real)), hook_(std::move(hook)) {}

    [[nodiscard]] std::string name_of(const std::string& key) const override { return key; }
    [[nodiscard]] std::optional<std::string> read_whole(const std::string& key,
                                                        std::uint64_t limit) const override {
      return real_->read_whole(key, limit);
    }
    // A node has one chunk of spacings. The opening thread reads only the sample's.
    [[nodiscard]] bool read_if_present(const std::string& key, std::int64_t offset,
                                       std::span<std::byte> into) const override {
      const bool loading = std::this_thread::get_id() != opener_;
      if (loading && offset >= 0 && key.find("spacing") != std::string::npos) hook_(key);
      return real_->read_if_present(key, offset, into);
    }

   private:
    std::shared_ptr<Storage> real_;
    Hook hook_;
    std::thread::id opener_ = std::this_thread::get_id();
  };

  TemporaryFolder folder_;
};

inline void sleep_ms(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

}  // namespace lodestream::testing
