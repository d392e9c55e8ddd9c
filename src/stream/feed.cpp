#include "stream/feed.hpp"

#include <algorithm>
#include <utility>

namespace lodestream::stream {

Feeds::Feeds(std::vector<std::shared_ptr<const Feed>> feeds, std::size_t first_layer,
             lod::Mode mode)
    : feeds_(std::move(feeds)), first_layer_(first_layer), mode_(mode) {}

std::vector<lod::NodeId> Feeds::enrol(lod::Registry& registry, std::span<const double> lengths) {
  // A viewer shows the old slice of a leaf while the new one loads.
  const unsigned copies = mode_ == lod::Mode::viewer ? 2 : 1;
  std::vector<lod::NodeId> tops;
  tops.reserve(feeds_.size());
  for (const auto& feed : feeds_) {
    const lod::Key first_key = key_of(static_cast<std::uint32_t>(first_layer_ + tops.size()), 0);
    tops.push_back(enrolled_.emplace_back(feed->enrol(registry, first_key, lengths, copies)).top);
    for (const auto& [node, number] : enrolled_.back().passing) registry.set_hidden(node, true);
  }
  registry_ = &registry;
  return tops;
}

std::optional<std::uint64_t> Feeds::move_to(std::span<const Range> slice) {
  if (feeds_.empty()) return std::nullopt;
  if (!slice.empty() && !std::ranges::equal(slice, slice_)) {
    slice_.assign(slice.begin(), slice.end());
    ++version_;
    for (std::size_t i = 0; i < enrolled_.size(); ++i) {
      for (const auto& [node, number] : enrolled_[i].passing)
        registry_->set_hidden(node, !feeds_[i]->lies_in(number, slice));
    }
  }
  return version_;
}

bool Feeds::serves(lod::Key key) const {
  return layer_of(key) - first_layer_ < feeds_.size();
}

const std::shared_ptr<const Feed>& Feeds::feed_of(lod::Key key) const {
  return feeds_[layer_of(key) - first_layer_];
}

std::string Feeds::name_of(lod::Key key) const {
  return feed_of(key)->name_of(node_of(key));
}

Loader::Job Feeds::start(lod::Key key) {
  const std::uint32_t number = node_of(key);
  const bool capture = mode_ == lod::Mode::capture;
  Leaf& leaf = leaves_[key];
  std::vector<Range> view = feed_of(key)->view_of(number, slice_);
  const bool goes_on = leaf.view == view;
  leaf.coming.reset();
  if (goes_on && leaf.held.complete) return {};
  if (!goes_on && capture) leaf = {};
  leaf.coming_view = std::move(view);
  leaf.coming = std::make_shared<Delivery>();
  // A capture shows no leaf before it is whole, so it need not wait for one increment at a time.
  return [feed = feed_of(key), number, slice = slice_, first = goes_on ? leaf.held.increments : 0,
          capture, into = leaf.coming](ValueReader&) {
    *into = feed->load(number, slice, first, capture);
    return nullptr;
  };
}

lod::Commit Feeds::take_in(lod::Key key) {
  Leaf& leaf = leaves_[key];
  if (const std::shared_ptr<Delivery> come = std::move(leaf.coming)) {
    std::vector<std::unique_ptr<Buffer>> buffers;
    if (leaf.view == leaf.coming_view) buffers = std::move(leaf.held.buffers);
    std::ranges::move(come->buffers, std::back_inserter(buffers));
    leaf.held = {std::move(buffers), come->increments, come->complete, come->energy};
    leaf.view = leaf.coming_view;
  }
  std::uint64_t count = 0;
  for (const auto& buffer : leaf.held.buffers) count += buffer->count;
  return {.count = count, .complete = leaf.held.complete, .energy = leaf.held.energy};
}

std::span<const std::unique_ptr<Buffer>> Feeds::buffers_of(lod::Key key) const {
  const auto leaf = leaves_.find(key);
  if (leaf == leaves_.end()) return {};
  return leaf->second.held.buffers;
}

// The box of a leaf may have only the centres of its elements, so it is drawn even off screen.
void Feeds::add_items(const lod::Draw& draw, std::vector<DrawItem>& items) const {
  for (const auto& buffer : buffers_of(draw.key)) {
    items.push_back({.buffer = buffer.get(),
                     .start = draw.start,
                     .weight = draw.weight,
                     .layer = layer_of(draw.key),
                     .brightness = draw.brightness});
  }
}

}  // namespace lodestream::stream
