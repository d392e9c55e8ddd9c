#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "luxar/attributes.hpp"
#include "luxar/channel.hpp"

namespace lodestream::luxar {

/// The members of a store that is being opened. Each array is parsed once, however many refer to
/// it.
class Members {
 public:
  Members(std::shared_ptr<const zarr::Storage> storage, std::optional<std::string> root_document);
  ~Members();

  [[nodiscard]] bool has_group(const std::string& path) const;
  /// The paths of the groups right in `path`.
  [[nodiscard]] std::vector<std::string> groups_in(const std::string& path) const;
  [[nodiscard]] Attributes attributes(const std::string& path) const;
  /// The array `name` of a group, with references followed; absent if there is none.
  [[nodiscard]] Channel channel(const std::string& group, const std::string& name);

 private:
  struct Documents;

  Channel follow(const std::string& path, int references);

  std::shared_ptr<const zarr::Storage> storage_;
  std::shared_ptr<zarr::plain::ShardIndexes> indexes_ =
      std::make_shared<zarr::plain::ShardIndexes>();
  std::unique_ptr<const Documents> hierarchy_;
  std::map<std::string, Channel> channels_;
};

}  // namespace lodestream::luxar
