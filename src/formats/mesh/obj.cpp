// A first pass over an OBJ file reads its vertices and counts its faces, and a second reads those.
#include <set>

#include "formats/mesh/model.hpp"
#include "formats/mesh/obj_text.hpp"

namespace lodestream::formats::mesh {
namespace {

using obj::take_number;
using obj::take_word;
using Per = Column::Per;

struct Material {
  std::optional<Color> color;
  std::string image;
  Sampler sampler{.cutoff = 128};
  std::array<double, 3> scale{1, 1, 1};  // of texture coordinates
  std::array<double, 3> offset{};
  std::optional<std::uint16_t> texture;  // once it has been used

  [[nodiscard]] Uv mapped(const Uv& uv) const {
    return {static_cast<float>(uv[0] * scale[0] + offset[0]),
            static_cast<float>(uv[1] * scale[1] + offset[1])};
  }
};

using Materials = std::map<std::string, Material, std::less<>>;

std::string_view unquoted(std::string_view name) {
  const bool quoted = name.size() >= 2 && name.starts_with('"') && name.ends_with('"');
  return quoted ? name.substr(1, name.size() - 2) : name;
}

// Options come before the name, which may have spaces.
void read_map(std::string_view rest, Material& material) {
  while (trimmed(rest).starts_with('-')) {
    const std::string_view option = take_word(rest);
    std::array<double, 3> unused{};
    auto& numbers = option == "-s" ? material.scale : option == "-o" ? material.offset : unused;
    if (obj::take_numbers(rest, numbers) == 0 && take_word(rest) == "on" && option == "-clamp") {
      material.sampler.wrap = {Wrap::clamp, Wrap::clamp};
    }
  }
  material.image = unquoted(trimmed(rest));
}

// `folder` is that of the library, as the model names it.
void read_library(const File& file, const std::string& folder, Materials& materials) {
  obj::Lines lines(file);
  Material* material = nullptr;
  while (auto line = lines.next_statement()) {
    const std::string keyword = lower_case(take_word(*line));
    if (keyword == "newmtl") material = &materials[std::string(trimmed(*line))];
    if (material == nullptr) continue;
    if (keyword == "map_kd") {
      read_map(*line, *material);
      if (!material->image.empty()) material->image.insert(0, folder);
    } else if (const auto red = keyword == "kd" ? take_number(*line) : std::nullopt) {
      const double green = take_number(*line).value_or(*red);
      material->color = to_color({*red, green, take_number(*line).value_or(*red)});
    }
  }
}

std::string folder_of(const std::string& name) {
  return name.substr(0, name.find_last_of("/\\") + 1);
}

// The rest of an `mtllib` line is several names, or one with spaces.
std::vector<std::string> library_names(std::string_view rest) {
  rest = unquoted(trimmed(rest));
  std::vector<std::string> names(1);
  for (std::string_view word; !(word = take_word(rest)).empty();) {
    if (lower_case(names.back()).ends_with(".mtl")) names.emplace_back();
    names.back().append(names.back().empty() ? "" : " ").append(word);
  }
  std::erase(names, "");
  return names;
}

class ObjReader {
 public:
  explicit ObjReader(const Reading& reading) : reading_(reading), file_(File::open(reading.path)) {}

  Model read() {
    read_vertices();
    read_faces();
    for (Column* column : {&normal_, &color_, &uv_, &texture_}) {
      if (!column->values.empty()) model_.columns.push_back(std::move(*column));
    }
    const glm::dvec3 at = model_.positions.empty() ? glm::dvec3(0) : model_.positions.front();
    model_.up = obj::up_at(at.x, at.y, at.z);
    return std::move(model_);
  }

 private:
  // Returns how many of `numbers` the line has.
  std::size_t read_numbers(std::string_view rest, std::size_t least, std::uint64_t line) {
    numbers_ = {};
    const std::size_t count = obj::take_numbers(rest, numbers_);
    if (count < least) {
      reading_.refuse("line {} needs {} numbers, with points for decimals; correct it", line,
                      least);
    }
    return count;
  }

  void require_room() const {
    const auto triangles = static_cast<double>(triangle_count_);
    const std::size_t lists = sizeof(glm::vec3) * colors_.size() + sizeof(Uv) * uvs_.size() +
                              sizeof(Normal) * normals_.size();
    const int per_triangle = (uvs_.empty() || materials_.empty() ? 0 : 26) +
                             (normals_.empty() ? 0 : 9) +
                             (colors_.empty() && materials_.empty() ? 0 : 9);
    reading_.require_room(model_.positions.size(), triangle_count_,
                          static_cast<double>(lists) + per_triangle * triangles);
  }

  void read_vertices() {
    obj::Lines lines(file_);
    std::set<std::string> libraries;
    bool has_lines = false;
    while (auto line = lines.next_statement()) {
      const std::string_view keyword = take_word(*line);
      if (keyword == "v") {
        if (read_numbers(*line, 3, lines.number()) == numbers_.size()) {
          colors_.resize(model_.positions.size(), glm::vec3(-1));
          colors_.emplace_back(numbers_[3], numbers_[4], numbers_[5]);
          if (std::max({numbers_[3], numbers_[4], numbers_[5]}) >= 2) color_unit_ = 255;
        }
        model_.positions.emplace_back(numbers_[0], numbers_[1], numbers_[2]);
      } else if (keyword == "f") {
        std::uint64_t corners = 0;
        while (!take_word(*line).empty()) ++corners;
        if (corners < 3) {
          reading_.refuse("the face on line {} has fewer than 3 corners; correct it",
                          lines.number());
        }
        triangle_count_ += corners - 2;
      } else if (keyword == "vt") {
        read_numbers(*line, 1, lines.number());
        uvs_.push_back({static_cast<float>(numbers_[0]), static_cast<float>(numbers_[1])});
      } else if (keyword == "vn") {
        read_numbers(*line, 0, lines.number());
        normals_.push_back(to_normal({numbers_[0], numbers_[1], numbers_[2]}));
      } else if (keyword == "mtllib") {
        for (const std::string& name : library_names(*line)) {
          if (!libraries.insert(name).second) continue;
          if (const auto file = reading_.open_optional(name)) {
            read_library(*file, folder_of(name), materials_);
          }
        }
      }
      has_lines = has_lines || keyword == "l";
      if (lines.number() % 65536 == 0) require_room();
    }
    require_room();
    if (has_lines && triangle_count_ > 0) {
      reading_.warn("its faces are read and its lines left out; --kind lines reads those");
    }
  }

  void read_faces() {
    const auto any_material = [&](auto has) {
      return std::ranges::any_of(materials_, [&](const auto& entry) { return has(entry.second); });
    };
    textured_ = !uvs_.empty() && any_material([](const Material& m) { return !m.image.empty(); });
    colored_ = textured_ || !colors_.empty() ||
               any_material([](const Material& m) { return m.color.has_value(); });
    model_.triangles.reserve(triangle_count_);
    if (!normals_.empty()) normal_.values.reserve(3 * triangle_count_ * sizeof(Normal));
    if (colored_) color_.values.reserve(3 * triangle_count_ * sizeof(Color));
    if (textured_) uv_.values.reserve(3 * triangle_count_ * sizeof(Uv));

    obj::Lines lines(file_);
    Material plain;
    Material* material = &plain;
    while (auto line = lines.next_statement()) {
      const std::string_view keyword = take_word(*line);
      if (keyword == "f") {
        read_corners(*line, lines.number());
        add_face(*material);
      } else if (keyword == "usemtl") {
        const auto found = materials_.find(trimmed(*line));
        material = found != materials_.end() ? &found->second : &plain;
      } else if (keyword == "v" || keyword == "vt" || keyword == "vn") {
        ++defined_[keyword == "v" ? 0 : keyword == "vt" ? 1 : 2];
      }
      if (lines.number() % 65536 == 0) reading_.monitor.throw_if_cancelled();
    }
  }

  void read_corners(std::string_view rest, std::uint64_t line) {
    constexpr std::array kNames = {"vertices", "texture coordinates", "normals"};
    const std::array counts = {model_.positions.size(), uvs_.size(), normals_.size()};
    for (auto& indices : corners_) indices.clear();
    for (std::string_view word; !(word = take_word(rest)).empty();) {
      const std::string_view whole = word;
      for (std::size_t part = 0; part < 3; ++part) {
        const bool absent = part > 0 && (word.empty() || word[0] == '/' || counts[part] == 0);
        const auto index = word.empty() ? std::nullopt : obj::take_index(word, defined_[part]);
        if (!absent && !(index && *index < counts[part])) {
          reading_.refuse(
              "the index \"{}\" on line {} is out of range: there are {} {}; correct it",
              excerpt(whole), line, counts[part], kNames[part]);
        }
        corners_[part].push_back(absent ? kAbsent : static_cast<std::uint32_t>(index.value_or(0)));
      }
    }
  }

  void add_face(Material& material) {
    const auto& [vertices, uvs, normals] = corners_;
    std::uint16_t texture = 0;
    if (!material.image.empty() && std::ranges::count(uvs, kAbsent) == 0) {
      if (!material.texture) {
        material.texture = reading_.add_texture(material.image, material.sampler);
      }
      texture = *material.texture;
    }
    triangulate(model_.positions, vertices, pieces_);
    for (const Triangle& piece : pieces_) {
      model_.triangles.push_back({vertices[piece[0]], vertices[piece[1]], vertices[piece[2]]});
      if (textured_) texture_.add(texture);
      for (const std::uint32_t i : piece) {
        if (!normals_.empty()) normal_.add(normals[i] != kAbsent ? normals_[normals[i]] : Normal{});
        if (textured_) uv_.add(texture != 0 ? material.mapped(uvs_[uvs[i]]) : Uv{});
        if (colored_) color_.add(texture != 0 ? kWhite : color_of(vertices[i], material));
      }
    }
  }

  [[nodiscard]] Color color_of(std::uint32_t vertex, const Material& material) const {
    if (vertex < colors_.size() && colors_[vertex].x >= 0) {
      return to_color(glm::dvec3(colors_[vertex]) / color_unit_);
    }
    // Beside a texture, exporters write any colour, and often black.
    return material.image.empty() ? material.color.value_or(kNeutralColor) : kNeutralColor;
  }

  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};

  const Reading& reading_;
  File file_;
  Model model_;
  Materials materials_;
  std::vector<glm::vec3> colors_;  // below 0 for a vertex without one
  double color_unit_ = 1;
  std::vector<Uv> uvs_;
  std::vector<Normal> normals_;
  std::uint64_t triangle_count_ = 0;
  bool textured_ = false;
  bool colored_ = false;
  std::array<double, 6> numbers_{};
  // Each is for vertices, texture coordinates and normals.
  std::array<std::uint64_t, 3> defined_{};
  std::array<std::vector<std::uint32_t>, 3> corners_;
  std::vector<Triangle> pieces_;
  Column normal_ = Column::standard(field_names::kNormal, Per::corner);
  Column color_ = Column::standard(field_names::kColor, Per::corner);
  Column uv_ = Column::standard(field_names::kUv, Per::corner);
  Column texture_ = Column::standard(field_names::kTexture, Per::triangle);
};

}  // namespace

Model read_obj(const Reading& reading) {
  return ObjReader(reading).read();
}

// Libraries are named before the first face, and in a large file that is near the start.
std::vector<std::string> names_in_obj(const std::filesystem::path& path) {
  Listings listings;
  constexpr std::uint64_t kMostSearched = 16 << 20;
  const File file = File::open(path);
  std::set<std::string> libraries;
  obj::Lines lines(file);
  for (auto line = lines.next_statement(); line; line = lines.next_statement()) {
    const std::string_view keyword = take_word(*line);
    if (keyword == "mtllib") {
      for (std::string& name : library_names(*line)) libraries.insert(std::move(name));
    }
    if (lines.offset() > kMostSearched && (keyword == "f" || !libraries.empty())) break;
  }
  Materials materials;
  for (const std::string& name : libraries) {
    const auto place = seek(path, name, listings);
    if (std::error_code ignored; place && std::filesystem::is_regular_file(*place, ignored)) {
      read_library(File::open(*place), folder_of(name), materials);
    }
  }
  std::vector<std::string> names(libraries.begin(), libraries.end());
  for (const auto& [name, material] : materials) {
    if (!material.image.empty()) names.push_back(material.image);
  }
  return names;
}

}  // namespace lodestream::formats::mesh
