#pragma once

#include <map>
#include <memory>

#include "viewer/guest.hpp"
#include "viewer/lobby.hpp"
#include "viewer/shoot.hpp"

namespace lodestream::viewer {

/// Its own, or that of its first input, without any secret that a URL has.
[[nodiscard]] std::string name_of(const Source& source);

/// An open scene, and all that tabs can ask of it. Used from the thread that draws.
class Host {
 public:
  /// `scene` is that of `wanted`. `downloads` and `monitor` must outlive this. @throws Error
  Host(std::string title, SceneFile wanted, const Scene& scene, std::shared_ptr<Lobby> lobby,
       Downloads& downloads, Monitor& monitor);

  /// Answers `events`, sends what is due, and returns when to call again if nothing else happens.
  [[nodiscard]] double serve(std::span<const Lobby::Event> events);

 private:
  void take(const Lobby::Event& event);
  void carry_out(const Lobby::Event& event, Guest& guest);
  void restyle(const Tag& tag, const ViewOptions& look, const Guest& sender);
  void start_shoot(const Tag& tag, const CaptureRequest& request, const Guest& guest);
  void save(const Tag& tag, const SaveRequest& request, const Guest& guest);
  void preview(const Tag& tag, const Movie& movie, const Guest& guest);
  [[nodiscard]] ViewOptions options_for(const Guest& guest) const;
  /// Returns the part of the budget that a shoot may use, until `end_shoot`.
  [[nodiscard]] std::uint64_t lend_budget();
  void end_shoot();
  void require_no_shoot() const;
  /// Does so if it is due, and returns when it is next.
  [[nodiscard]] double trim_heap();

  std::string title_;
  SceneFile wanted_;
  Scene scene_;
  std::shared_ptr<Lobby> lobby_;
  Downloads& downloads_;
  Monitor& monitor_;
  engine::Studio studio_;
  std::vector<engine::SourceInfo> sources_;
  std::map<const Tab*, Guest> guests_;
  std::uint64_t budget_;
  std::uint64_t wanted_bytes_ = 0;  // by all tabs, when they were last served
  bool paused_ = false;             // `shoot_` has the whole budget
  ErrandThread shoot_thread_;
  std::unique_ptr<Shoot> shoot_;
  double trim_at_ = lod::kInfinity;
};

}  // namespace lodestream::viewer
