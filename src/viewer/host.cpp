#include "viewer/host.hpp"

#include <malloc.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/fail.hpp"
#include "capture/track.hpp"
#include "zarr/storage.hpp"

namespace lodestream::viewer {
namespace {

using Event = Lobby::Event;

// A dissolve asks to be evaluated without a pause.
constexpr double kLeastInterval = 0.008;
// From any work until the heap is trimmed, which is too dear for every frame.
constexpr double kTrimDelay = 2;
// During a capture, the tabs get one of so many.
constexpr std::uint64_t kSharesOfBudget = 8;

ViewOptions with_background(ViewOptions options) {
  options.background = options.background.value_or(Color{});
  return options;
}

void drop_slice(std::vector<Slice>& slices, std::string_view dimension) {
  std::erase_if(slices,
                [&](const Slice& slice) { return engine::same_name(slice.dimension, dimension); });
}

}  // namespace

std::string name_of(const Source& source) {
  if (!source.name.empty() || source.inputs.empty()) return source.name;
  const std::filesystem::path path = zarr::shown_name(source.inputs.front());
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

Host::Host(std::string title, SceneFile wanted, const Scene& scene, std::shared_ptr<Lobby> lobby,
           Downloads& downloads, Monitor& monitor)
    : title_(std::move(title)),
      wanted_(std::move(wanted)),
      scene_(scene),
      lobby_(std::move(lobby)),
      downloads_(downloads),
      monitor_(monitor),
      studio_(scene, with_background(engine::spread_over_sources(wanted_.view, scene)), monitor,
              [lobby = std::weak_ptr(lobby_)] {
                if (const auto alive = lobby.lock()) alive->wake();
              }),
      sources_(engine::inventory_of(scene)),
      budget_(studio_.stage().budget()) {
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i].whole.name.empty()) sources_[i].whole.name = name_of(wanted_.sources[i]);
  }
}

double Host::serve(std::span<const Event> events) {
  if (shoot_ && shoot_->ended()) {
    shoot_->order().tab->say(shoot_->answer());
    end_shoot();
  }
  for (const Event& event : events) take(event);
  Status status{
      .frame = {}, .capturing = shoot_ != nullptr, .paused = paused_, .budget = budget_, .fit = {}};
  double next = lod::kInfinity;
  bool drawable = false;
  try {
    if (!paused_) {
      const double now = seconds_now();
      status.frame = studio_.evaluate(now);
      if (!shoot_) status.budget = budget_ = studio_.stage().budget();  // a full GPU lowers it
      wanted_bytes_ = status.frame.wanted_bytes;
      // A load that is cancelled before it starts ends without a call.
      next = studio_.stage().stream().wait(0)
                 ? now
                 : std::max(status.frame.next_draw, now + kLeastInterval);
      drawable = true;
    }
  } catch (const Error& error) {
    status.frame.state = ViewState::failed;
    status.frame.failure = error.what();
  }
  for (auto& [tab, guest] : guests_) next = std::min(next, guest.serve(status, drawable));
  return std::min(next, trim_heap());
}

// Loads and captures come and go on many threads, and the heap of each keeps the holes that they
// leave. This gives those back to the system, and changes no setting of the host's process.
double Host::trim_heap() {
  const double now = seconds_now();
  if (now < trim_at_) return trim_at_ = std::min(trim_at_, now + kTrimDelay);
  ::malloc_trim(0);
  return trim_at_ = lod::kInfinity;
}

void Host::take(const Event& event) {
  if (event.kind == Event::Kind::left) {
    guests_.erase(event.tab.get());
    if (shoot_ && shoot_->order().tab == event.tab) shoot_->cancel();
    return;
  }
  Guest& guest = guests_.try_emplace(event.tab.get(), studio_, event.tab).first->second;
  if (event.kind == Event::Kind::came)
    return event.tab->say(scene_message({}, title_, studio_, sources_));
  try {
    carry_out(event, guest);
  } catch (const std::exception& error) {
    event.tab->say(error_message(event.request.tag, error.what()));
    if (event.request.tag.type == "look")
      event.tab->say(scene_message({}, title_, studio_, sources_));
  }
}

void Host::carry_out(const Event& event, Guest& guest) {
  const auto& [tag, body] = event.request;
  if (const auto* view = std::get_if<ViewRequest>(&body)) return guest.take(*view, event.time);
  if (const auto* ack = std::get_if<AckRequest>(&body)) return guest.take(*ack, event.time);
  if (const auto* shot = std::get_if<CaptureRequest>(&body)) return start_shoot(tag, *shot, guest);
  if (const auto* file = std::get_if<SaveRequest>(&body)) return save(tag, *file, guest);
  if (const auto* film = std::get_if<PreviewRequest>(&body))
    return preview(tag, film->movie, guest);
  if (const auto* bad = std::get_if<BadRequest>(&body)) throw UsageError(bad->cause);
  if (std::holds_alternative<RetryRequest>(body)) return studio_.retry();
  if (std::holds_alternative<CancelRequest>(body)) {
    if (shoot_ && shoot_->order().tab == event.tab && shoot_->order().tag.id == tag.id)
      shoot_->cancel();
    return;
  }
  if (const auto* budget = std::get_if<BudgetRequest>(&body)) {
    require_no_shoot();
    studio_.set_budget(budget->bytes);
    budget_ = budget->bytes;
    return;
  }
  if (paused_) require_no_shoot();
  if (const auto* look = std::get_if<LookRequest>(&body)) return restyle(tag, look->look, guest);
  const auto [x, y] = std::get<PickRequest>(body);
  std::ignore = studio_.evaluate(seconds_now());
  event.tab->say(picked_message(tag, studio_.pick(guest.seat(), x + 0.5, y + 0.5)));
}

// The tabs carry on if a small share gives them all that they want. Textures are sized by the
// budget that they are loaded under, so a scene with any cannot live on a share.
std::uint64_t Host::lend_budget() {
  const std::uint64_t share = budget_ / kSharesOfBudget;
  if (wanted_bytes_ <= share && studio_.stage().shared_bytes() == 0) {
    try {
      studio_.set_budget(share);
      std::ignore = studio_.evaluate(seconds_now());  // frees what is over
      return budget_ - share;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the share is too small, so they pause
    }
  }
  paused_ = true;
  return studio_.release();
}

void Host::end_shoot() {
  shoot_.reset();
  paused_ = false;
  studio_.set_budget(budget_);
}

void Host::require_no_shoot() const {
  if (shoot_) fail("a screenshot or a film is being made; wait for it, or cancel it");
}

void Host::restyle(const Tag& tag, const ViewOptions& look, const Guest& sender) {
  if (look.layers.size() != sources_.size()) {
    fail("the look is for {} layers, but the scene has {}", look.layers.size(), sources_.size());
  }
  ViewOptions options = studio_.options();
  // The page sends back the background that it was given.
  if (look.background != options.background) options.authored_background = look.authored_background;
  options.background = look.background;
  options.up = look.up;
  options.axes = look.axes;
  options.clip = look.clip;
  options.trail = look.trail;
  options.layers = look.layers;
  options.slices = wanted_.view.slices;
  for (const std::string& axis : look.axes) drop_slice(options.slices, axis);
  for (const engine::Dimension& dimension : studio_.stage().dimensions().all()) {
    if (look.axes.empty() && dimension.position_axis) drop_slice(options.slices, dimension.name);
  }
  studio_.set_options(with_background(std::move(options)), monitor_);
  for (const auto& [tab, guest] : guests_) {
    guest.tab()->say(scene_message(&guest == &sender ? tag : Tag(), title_, studio_, sources_));
  }
}

ViewOptions Host::options_for(const Guest& guest) const {
  ViewOptions options = studio_.options();
  for (const Slice& slice : studio_.slices(guest.seat())) {
    drop_slice(options.slices, slice.dimension);
    options.slices.push_back(slice);
  }
  return options;
}

void Host::start_shoot(const Tag& tag, const CaptureRequest& request, const Guest& guest) {
  require_no_shoot();
  Shoot::Order order{tag, guest.tab(), scene_, options_for(guest), request.movie, request.name};
  ViewOptions& view = order.view;
  const ViewOptions& asked = request.picture;
  std::tie(view.width, view.height, view.supersample, view.scale_bar, view.color_bar,
           view.time_stamp) = std::tie(asked.width, asked.height, asked.supersample,
                                       asked.scale_bar, asked.color_bar, asked.time_stamp);
  if (!asked.background) view.background.reset();
  Movie& movie = order.movie;
  drop_slice(view.slices, movie.play);
  const std::optional<Pose>& pose = studio_.outlook(guest.seat()).pose;
  if (pose && movie.path.empty() && !movie.orbit) movie.path = {{0, *pose}};
  std::ignore = capture::frames_of(movie, std::nullopt);
  view.budget = lend_budget();
  try {
    shoot_ = std::make_unique<Shoot>(std::move(order), shoot_thread_, downloads_,
                                     [this] { lobby_->wake(); });
  } catch (...) {
    end_shoot();
    throw;
  }
}

void Host::save(const Tag& tag, const SaveRequest& request, const Guest& guest) {
  const std::string text =
      request.text ? *request.text : scene_file_text({wanted_.sources, options_for(guest)});
  const Downloads::Entry entry = downloads_.reserve(request.text ? "path.json" : "scene.json");
  File file = File::create(entry.download.file);
  file.write_text(text);
  file.close();
  downloads_.offer(entry);
  guest.tab()->say(done_message(tag, entry.id, entry.download.name, text.size()));
}

void Host::preview(const Tag& tag, const Movie& movie, const Guest& guest) {
  constexpr std::size_t kMostFrames = 18'000;
  if (capture::frames_of(movie, std::nullopt).total > kMostFrames) {
    fail("a preview has {} frames at most; shorten the path, or lower its rate", kMostFrames);
  }
  engine::Stage& stage = studio_.stage();
  const capture::Track track(movie, {}, stage);
  std::map<std::size_t, std::string> moved;
  const auto note = [&](const std::string& name) {
    const std::size_t dimension = stage.sliceable(name);
    moved[dimension] = stage.dimensions()[dimension].name;
  };
  if (!movie.play.empty()) note(movie.play);
  for (const Keyframe& key : movie.path) {
    for (const Slice& slice : key.slices) note(slice.dimension);
  }
  std::vector<PreviewFrame> frames;
  for (std::size_t i = 0; i < track.frames().total; ++i) {
    frames.push_back({track.pose(i), {}});
    const engine::Position position = track.position(i);
    for (const auto& [dimension, name] : moved) {
      const auto [low, high, at_value] = position[dimension];
      Slice& slice = frames.back().slices.emplace_back(name, low);
      if (!at_value) slice.value = Range{low, high};
    }
  }
  guest.tab()->say(previewed_message(tag, movie.fps, frames));
}

}  // namespace lodestream::viewer
