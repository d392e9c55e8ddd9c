#include "luxar/members.hpp"

#include <fmt/format.h>

#include <utility>

#include "luxar/encoding.hpp"
#include "zarr/plain/hierarchy.hpp"

namespace lodestream::luxar {
namespace {

/// Luxar itself never refers to a reference.
constexpr int kMaxReferences = 16;

}  // namespace

struct Members::Documents : zarr::plain::Hierarchy {};

Members::Members(std::shared_ptr<const zarr::Storage> storage,
                 std::optional<std::string> root_document)
    : storage_(std::move(storage)),
      hierarchy_(new Documents{zarr::plain::read_hierarchy(*storage_, std::move(root_document))}) {}

Members::~Members() = default;

bool Members::has_group(const std::string& path) const {
  const auto found = hierarchy_->find(path);
  return found != hierarchy_->end() && !found->second.is_array();
}

std::vector<std::string> Members::groups_in(const std::string& path) const {
  std::vector groups = hierarchy_->at(path).children;
  std::erase_if(groups, [&](const std::string& child) { return !has_group(child); });
  return groups;
}

Attributes Members::attributes(const std::string& path) const {
  return {hierarchy_->at(path).attributes, storage_->name_of(path)};
}

Channel Members::channel(const std::string& group, const std::string& name) {
  return follow(zarr::plain::join_path(group, name), 0);
}

Channel Members::follow(const std::string& path, int references) {
  if (const auto known = channels_.find(path); known != channels_.end()) return known->second;
  const auto member = hierarchy_->find(path);
  if (member == hierarchy_->end() || !member->second.is_array()) return {};
  const Attributes encoding = attributes(path).object("encoding");
  if (encoding.text("name") == "array_ref") {
    if (references == kMaxReferences)
      encoding.damaged("its references form a cycle or a long chain");
    const std::string target = encoding.text("target");
    Channel referred = follow(target.substr(target.starts_with('/') ? 1 : 0), references + 1);
    if (!referred) {
      encoding.damaged(
          fmt::format("it refers to {:.200?}, which is no array of the store", target));
    }
    return referred;
  }
  zarr::plain::Metadata stored =
      zarr::plain::parse_metadata(member->second.array, encoding.place());
  Encoding parsed = parse_encoding(encoding, stored);
  return channels_[path] =
             Channel({storage_, indexes_, path, std::move(stored)}, std::move(parsed));
}

}  // namespace lodestream::luxar
