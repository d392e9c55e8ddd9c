#pragma once

#include <memory>
#include <optional>

#include "engine/options/options.hpp"
#include "engine/slicing/slicer.hpp"
#include "engine/styling/framing.hpp"
#include "engine/styling/styling.hpp"
#include "engine/viewing/figure.hpp"
#include "output/downsample.hpp"
#include "render/renderer.hpp"

namespace lodestream::engine {

/// What is wrong with `pose`, if anything is.
[[nodiscard]] const char* fault_of(const Pose& pose);

/// A scene set up as some options say, with the stream and the renderer that show it.
class Stage {
 public:
  /// @pre `options` have passed `check`.
  /// `on_load` is called on another thread whenever a load has ended. A stage that is to `succeed`
  /// another must name it as `before`.
  Stage(const Scene& scene, const ViewOptions& options, lod::Mode mode, Monitor& monitor,
        std::function<void()> on_load = {}, const Stage* before = nullptr);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() = default;

  /// Of the visible layers.
  [[nodiscard]] const Scene& scene() const { return scene_; }
  [[nodiscard]] const render::Look& look() const { return look_; }
  [[nodiscard]] const Dimensions& dimensions() const { return dimensions_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// The source of each layer that draw items count in: the visible ones, native before authored.
  [[nodiscard]] std::span<const std::size_t> sources() const { return sources_; }
  [[nodiscard]] const Styling& styling() const { return styling_; }
  /// With the cuts at `position`.
  [[nodiscard]] const render::Look& look_at(const Position& position);
  [[nodiscard]] std::uint64_t budget() const { return budget_; }
  [[nodiscard]] std::string_view device() const { return renderer_->device(); }
  /// Null unless buffers are kept on a device. The stream and drawing then throw `DeviceFault`.
  [[nodiscard]] DeviceMemory* device_memory() const { return renderer_->memory(); }
  /// Where the options put the slices.
  [[nodiscard]] const Position& start() const { return start_; }

  /// The dimension of this name. @throws Error unless there is one, and it is not displayed.
  [[nodiscard]] std::size_t sliceable(std::string_view name) const;
  /// Says that `position` will be shown. A window that is longer than any before, or the
  /// first to cut a continuum, needs a new stream.
  void prepare_for(const Position& position);
  void set_budget(std::uint64_t budget);
  /// @pre `options` have the `same_styling` as the present ones.
  void adjust(const ViewOptions& options);
  /// Takes over those buffers of `old` that it can use, and frees the rest.
  void succeed(Stage& old);
  /// Ends the stream, and with it all loads and failures. The next one inherits its buffers.
  void restart();
  /// The same, but frees them.
  void release();
  /// Does that too, and gets ready to go on: with a lower budget if the device is full, and with a
  /// new device if it is lost. If that cannot help, the CPU takes over.
  /// @throws DeviceFault, `fault` itself, where it would have to but the options insist on a GPU.
  void recover(const DeviceFault& fault, bool may_reopen = true);
  /// Sets the exposure for pictures that are sliced like `position`. Call it before the first.
  /// It loads geometry for a moment, within the budget, and first tells `make_room` how much.
  void expose(const Position& position, std::function<void(std::uint64_t)> make_room = {});
  /// The part of the budget that textures take.
  [[nodiscard]] std::uint64_t shared_bytes() const;

  /// See `Framing`.
  [[nodiscard]] Framing framing(bool all_round) const {
    return framing(all_round, options_.width, options_.height);
  }
  [[nodiscard]] Framing framing(bool all_round, int width, int height) const;
  /// From world coordinates and radians.
  [[nodiscard]] Camera camera(const glm::dvec3& eye, const glm::dvec3& target, const glm::dvec3& up,
                              double fov, bool orthographic) const;
  /// The box of `Styling::outline`.
  [[nodiscard]] const Box& outline_box() const { return outline_box_; }

  /// @throws Error if the budget is too small.
  [[nodiscard]] stream::Stream& stream();
  /// Prepares for `position`, so call it before `stream`.
  [[nodiscard]] stream::Shot shot(const Camera& camera, const Position& position);
  /// Sizes in pixels are multiplied by `scale`. Supersampling and figures are only for a camera of
  /// the size in the options.
  void draw(const Camera& camera, const Position& position, std::span<const DrawItem> items,
            std::span<std::uint8_t> pixels, double scale = 1);
  /// The same in two steps, as `render::Renderer::start` has them.
  [[nodiscard]] render::Developing start_drawing(const Camera& camera, const Position& position,
                                                 std::span<const DrawItem> items, double scale = 1);
  /// Takes the place of `draw` for a frame of a movie that is left out.
  void skip(const Camera& camera);

 private:
  void choose_start();
  [[nodiscard]] bool lower_budget(std::uint64_t fitted);
  [[nodiscard]] lod::Settings policy() const;
  void lock_levels(stream::Stream& stream) const;

  Scene whole_scene_;  // it keeps the stores in the cache
  Scene scene_;        // of the visible layers
  ViewOptions options_;
  lod::Mode mode_;
  std::uint64_t budget_;
  Dimensions dimensions_;
  Layout layout_;
  Styling styling_;
  render::Look look_;
  std::shared_ptr<render::Renderer> renderer_;
  std::optional<output::Downsampler> downsampler_;
  std::optional<Figure> figure_;
  Position start_;
  double eye_height_ = 0;  // of a flat view
  Box outline_box_;
  std::vector<std::size_t> sources_;
  std::function<void()> on_load_;

  // What the stream is made for: the longest window on each dimension, and whether a continuous
  // one is cut or displayed.
  std::vector<double> lengths_;
  bool needs_finest_ = false;
  std::optional<Slicer> slicer_;
  std::optional<stream::Stream> stream_;
  stream::Heritage heritage_;  // for the next stream
};

}  // namespace lodestream::engine
