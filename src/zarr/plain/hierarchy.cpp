#include "zarr/plain/hierarchy.hpp"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "base/json_limits.hpp"
#include "zarr/storage/keys.hpp"

namespace lodestream::zarr::plain {
namespace {

using nlohmann::json;

class Reader {
 public:
  explicit Reader(const Storage& storage) : storage_(storage) {}

  Hierarchy read(std::optional<std::string> root_document) {
    if (!root_document) root_document = storage_.read_whole("zarr.json", kMaxDocumentBytes);
    if (root_document) {
      json root = parse("zarr.json", *std::exchange(root_document, {}));
      json index = std::move(root["consolidated_metadata"]);
      add_version_3("", root);
      if (index.is_null()) {
        walk("", &Reader::visit_version_3);
      } else {
        for (auto& [path, document] : entries_of(index)) add_version_3(path, document);
      }
    } else if (std::optional listed = load(".zmetadata")) {
      for (auto& [key, document] : entries_of(*listed)) add_version_2(key, document);
    } else if (visit_version_2("")) {
      walk("", &Reader::visit_version_2);
    }
    if (!members_.contains("")) {
      fail("{}: not a Zarr store: it has no zarr.json, .zmetadata or .zgroup",
           storage_.name_of(""));
    }
    link_children();
    return std::move(members_);
  }

 private:
  [[nodiscard]] json parse(const std::string& key, const std::string& text) const {
    if (exceeds_json_limits(text)) {
      fail_damaged(storage_.name_of(key), fmt::format("nested more than {} deep", kMaxJsonDepth));
    }
    try {
      json document = json::parse(text);
      if (!document.is_object()) fail_damaged(storage_.name_of(key), "not a JSON object");
      return document;
    } catch (const json::exception& error) {
      fail_damaged(storage_.name_of(key), fmt::format("not JSON ({})", reason_of(error)));
    }
  }

  [[nodiscard]] std::optional<json> load(const std::string& key) const {
    const std::optional text = storage_.read_whole(key, kMaxDocumentBytes);
    return text ? std::optional<json>(parse(key, *text)) : std::nullopt;
  }

  static json::object_t& entries_of(json& index) {
    return index.at("metadata").get_ref<json::object_t&>();
  }

  Member& member(const std::string& path) {
    if (!path.empty()) check_key(storage_, path);
    if (std::ranges::count(path, '/') >= kMaxGroupDepth) {
      fail_damaged(storage_.name_of(""),
                   fmt::format("groups are nested more than {} deep", kMaxGroupDepth));
    }
    return members_[path];
  }

  void set_attributes(const std::string& path, json& attributes) {
    Member& owner = member(path);
    if (attributes.is_null()) return;
    if (!attributes.is_object()) fail_damaged(storage_.name_of(path), "bad attributes");
    owner.attributes = std::move(attributes);
  }

  void add_version_3(const std::string& path, json& document) {
    set_attributes(path, document["attributes"]);
    if (document.at("zarr_format") != 3) fail_damaged(storage_.name_of(path), "not Zarr 3");
    if (document.at("node_type") == "array") member(path).array = std::move(document);
  }

  void add_version_2(const std::string& key, json& document) {
    const std::size_t slash = key.rfind('/');
    const std::string path = slash == std::string::npos ? "" : key.substr(0, slash);
    const std::string name = key.substr(slash + 1);
    if (name == ".zgroup") member(path);
    if (name == ".zarray") member(path).array = std::move(document);
    if (name == ".zattrs") set_attributes(path, document);
  }

  bool visit_version_3(const std::string& path) {
    std::optional document = load(join_path(path, "zarr.json"));
    if (document) add_version_3(path, *document);
    return document.has_value();
  }

  bool visit_version_2(const std::string& path) {
    const auto visit = [&](const char* name) {
      const std::string key = join_path(path, name);
      std::optional document = load(key);
      if (document) add_version_2(key, *document);
      return document.has_value();
    };
    if (!visit(".zarray") && !visit(".zgroup")) return false;
    visit(".zattrs");
    return true;
  }

  void walk(const std::string& group, bool (Reader::*visit)(const std::string&)) {
    if (members_.at(group).is_array()) return;
    const std::optional names = storage_.list(group);
    if (!names) {
      fail(
          "{}: it has no consolidated metadata, and a server cannot list it; run "
          "zarr.consolidate_metadata on it, or download it",
          storage_.name_of(""));
    }
    for (const std::string& name : *names) {
      const std::string path = join_path(group, name);
      if (!name.starts_with('.') && name != "zarr.json" && (this->*visit)(path)) walk(path, visit);
    }
  }

  void link_children() {
    for (const std::string& path : members_ | std::views::keys | std::views::drop(1)) {
      const std::size_t slash = path.rfind('/');
      const auto parent = members_.find(slash == std::string::npos ? "" : path.substr(0, slash));
      if (parent == members_.end()) fail_damaged(storage_.name_of(path), "its group is missing");
      parent->second.children.push_back(path);
    }
  }

  const Storage& storage_;
  Hierarchy members_;
};

}  // namespace

Hierarchy read_hierarchy(const Storage& storage, std::optional<std::string> root_document) {
  try {
    return Reader(storage).read(std::move(root_document));
  } catch (const json::exception& error) {
    fail_damaged(storage.name_of(""), fmt::format("bad metadata ({})", reason_of(error)));
  }
}

std::string join_path(const std::string& group, const std::string& name) {
  return group.empty() ? name : group + '/' + name;
}

std::string reason_of(const nlohmann::json::exception& error) {
  std::string_view reason = error.what();
  reason.remove_prefix(reason.find(' ') + 1);
  return std::string(reason.substr(0, std::min<std::size_t>(reason.find("; last read"), 120)));
}

}  // namespace lodestream::zarr::plain
