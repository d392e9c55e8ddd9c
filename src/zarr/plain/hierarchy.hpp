#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "zarr/storage.hpp"

namespace lodestream::zarr::plain {

/// Of one document, which may be the index of a whole hierarchy.
inline constexpr std::uint64_t kMaxDocumentBytes = 256 << 20;
/// Of groups within groups.
inline constexpr int kMaxGroupDepth = 100;

/// A group or an array.
struct Member {
  nlohmann::json attributes = nlohmann::json::object();  ///< always an object
  nlohmann::json array;                                  ///< for `parse_metadata`; null in a group
  std::vector<std::string> children;                     ///< their paths, sorted

  [[nodiscard]] bool is_array() const { return !array.is_null(); }
};

/// Members by path. The root is "", and every path is safe to use in a key.
using Hierarchy = std::map<std::string, Member>;

/// Reads all the metadata of a Zarr 2 or 3 hierarchy. With consolidated metadata that is one read
/// for Zarr 3 and two for Zarr 2; without, the storage has to be able to list. A caller that has
/// read the root's `zarr.json` already can pass it in. @throws Error
[[nodiscard]] Hierarchy read_hierarchy(const Storage& storage,
                                       std::optional<std::string> root_document = {});

[[nodiscard]] std::string join_path(const std::string& group, const std::string& name);

/// What went wrong, without the library's prefix and cut to fit a message.
[[nodiscard]] std::string reason_of(const nlohmann::json::exception& error);

}  // namespace lodestream::zarr::plain
