#include <cmath>

#include "formats/mesh/model.hpp"
#include "formats/mesh/obj_text.hpp"
#include "formats/ply/comments.hpp"
#include "scene/box.hpp"

namespace lodestream::formats::mesh {
namespace {

using ply::Element;
using Encoding = ply::Header::Encoding;
using Per = Column::Per;

constexpr int kLongestList = 1 << 24;

// Reads the rows of one element in turn.
class Rows {
 public:
  Rows(const Reading& reading, const File& file, const ply::Header& header, const Element& element,
       std::uint64_t start)
      : reading_(reading),
        file_(file),
        element_(element),
        swapped_(header.encoding == Encoding::big_endian),
        left_(file.size() - start),
        longest_list_(static_cast<double>(std::min<std::uint64_t>(left_, kLongestList))),
        values_(element.properties.size()),
        lists_(element.properties.size()) {
    if (header.encoding == Encoding::ascii) lines_.emplace(file, start);
    if (element.count > left_) refuse_short();
  }

  void next() {
    if (row_++ % 65536 == 0) reading_.monitor.throw_if_cancelled();
    for (line_ = {}; lines_ && trimmed(line_).empty();) {
      const auto line = lines_->next();
      if (!line) refuse_short();
      line_ = *line;
    }
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const ply::Property& property = element_.properties[i];
      values_[i] = take(property.count_type.value_or(property.type));
      if (!property.count_type) continue;
      if (values_[i] > kLongestList) {
        reading_.refuse("{} {} has a list of over 2^24 items; split it", excerpt(element_.name),
                        row_ - 1);
      }
      if (!(values_[i] >= 0 && values_[i] <= longest_list_)) refuse_row();
      lists_[i].resize(static_cast<std::size_t>(values_[i]));
      for (double& item : lists_[i]) item = take(property.type);
    }
  }

  [[nodiscard]] double value(std::size_t property) const { return values_[property]; }
  [[nodiscard]] std::span<const double> list(std::size_t property) const {
    return lists_[property];
  }
  /// Where the next row starts.
  [[nodiscard]] std::uint64_t offset() const {
    return lines_ ? lines_->offset() : file_.size() - left_ - (window_.size() - at_);
  }

 private:
  double take(ScalarType type) {
    if (lines_) {
      const auto number = obj::take_number(line_);
      if (!number) refuse_row();
      return *number;
    }
    return visit(type, [&]<class T>(T) {
      if (window_.size() - at_ < sizeof(T)) refill(sizeof(T));
      std::byte* bytes = &window_[std::exchange(at_, at_ + sizeof(T))];
      if (swapped_) std::reverse(bytes, bytes + sizeof(T));
      return static_cast<double>(load<T>(bytes));
    });
  }

  void refill(std::size_t least) {
    left_ += window_.size() - std::exchange(at_, 0);
    if (left_ < least) refuse_short();
    window_.resize(std::min<std::uint64_t>(left_, 256 << 10));
    file_.read(file_.size() - left_, window_);
    left_ -= window_.size();
  }

  [[noreturn]] void refuse_short() const {
    reading_.refuse("the file is truncated in its \"{}\" element; get a whole copy",
                    excerpt(element_.name));
  }
  [[noreturn]] void refuse_row() const {
    reading_.refuse("{} {} is truncated, or lacks a number that the header calls for; correct it",
                    excerpt(element_.name), row_ - 1);
  }

  const Reading& reading_;
  const File& file_;
  const Element& element_;
  bool swapped_;
  std::uint64_t left_;  // in the file, after the window
  double longest_list_;
  Bytes window_;
  std::size_t at_ = 0;
  std::optional<obj::Lines> lines_;
  std::string_view line_;
  std::uint64_t row_ = 0;
  std::vector<double> values_;
  std::vector<std::vector<double>> lists_;
};

// Hands out the properties of an element by name, each once.
class Properties {
 public:
  using Places = std::vector<std::size_t>;

  explicit Properties(const Element& element) : all_(element.properties), taken_(all_.size()) {}

  /// The first of `choices` whose names are all there; empty if none is.
  Places take(std::initializer_list<std::initializer_list<std::string_view>> choices,
              bool lists = false) {
    for (const auto& names : choices) {
      Places places;
      for (const std::string_view name : names) {
        const auto found = std::ranges::find_if(all_, [&](const ply::Property& property) {
          return lower_case(property.name) == name && property.count_type.has_value() == lists;
        });
        if (found != all_.end()) places.push_back(found - all_.begin());
      }
      if (places.size() < names.size()) continue;
      for (const std::size_t place : places) taken_[place] = true;
      return places;
    }
    return {};
  }

  /// The numbers that are left.
  [[nodiscard]] Places rest() const {
    Places places;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (!taken_[i] && !all_[i].count_type) places.push_back(i);
    }
    return places;
  }

 private:
  const std::vector<ply::Property>& all_;
  std::vector<bool> taken_;
};

glm::dvec3 vector_in(const Rows& rows, const Properties::Places& places) {
  return {rows.value(places[0]), rows.value(places[1]), rows.value(places[2])};
}

// The colours and attributes of vertices or of faces.
class Extras {
 public:
  Extras(const Element& element, Properties& properties, Per per)
      : color_(properties.take({{"red", "green", "blue"},
                                {"r", "g", "b"},
                                {"diffuse_red", "diffuse_green", "diffuse_blue"}})),
        places_(properties.rest()),
        per_(per) {
    for (const std::size_t place : places_) {
      const ply::Property& property = element.properties[place];
      columns_.push_back({{.name = property.name, .type = property.type}, per});
    }
    fractions_ = !color_.empty() && element.properties[color_[0]].type >= ScalarType::f32;
  }

  [[nodiscard]] std::size_t row_size() const {
    std::size_t size = color_.empty() ? 0 : sizeof(glm::vec3) + sizeof(Color);
    for (const Column& column : columns_) size += column.size();
    return size;
  }

  void add(const Rows& rows) {
    if (!color_.empty()) colors_.emplace_back(vector_in(rows, color_));
    for (std::size_t i = 0; i < places_.size(); ++i) {
      visit(columns_[i].field.type, [&]<class T>(T) {
        const double value = rows.value(places_[i]);
        const bool fits = std::is_floating_point_v<T> ||
                          (value >= static_cast<double>(std::numeric_limits<T>::min()) &&
                           value < static_cast<double>(std::numeric_limits<T>::max()) + 1);
        columns_[i].add(fits ? static_cast<T>(value) : T{});
      });
    }
  }

  // The depth of colours is judged from all of them. If all are black, there are none.
  void finish(Model& model) {
    float most = 0;
    for (const glm::vec3& color : colors_) most = std::max({most, color.x, color.y, color.z});
    const bool has_colors = std::ranges::any_of(
        model.columns, [](const Column& c) { return c.field.name == field_names::kColor; });
    if (most > 0 && !has_colors) {
      const double unit = most > 255 ? 65535 : fractions_ && most < 2 ? 1 : 255;
      Column& column = model.columns.emplace_back(Column::standard(field_names::kColor, per_));
      for (const glm::vec3& color : colors_) column.add(to_color(glm::dvec3(color) / unit));
    }
    for (Column& column : columns_) {
      const std::string name = lower_case(column.field.name);
      for (const auto own : {field_names::kPosition, field_names::kNormal, field_names::kColor,
                             field_names::kUv, field_names::kTexture}) {
        if (name == own) column.field.name += "_value";
      }
      model.columns.push_back(std::move(column));
    }
  }

 private:
  Properties::Places color_;
  Properties::Places places_;
  Per per_;
  bool fractions_ = false;
  std::vector<glm::vec3> colors_;
  std::vector<Column> columns_;
};

std::vector<std::string> texture_names(const ply::Header& header) {
  constexpr std::string_view kMark = "texturefile ";
  std::vector<std::string> names;
  for (const std::string& comment : header.comments) {
    if (lower_case(comment).starts_with(kMark)) names.push_back(comment.substr(kMark.size()));
  }
  return names;
}

class PlyReader {
 public:
  explicit PlyReader(const Reading& reading)
      : reading_(reading), file_(File::open(reading.path)), header_(ply::read_header(file_)) {}

  Model read() {
    const auto named = [&](std::string_view name) {
      return std::ranges::find_if(header_.elements,
                                  [&](const Element& e) { return e.name == name && e.count > 0; });
    };
    const auto end = header_.elements.end();
    const auto faces = named("face") != end ? named("face") : named("tristrips");
    const auto vertices = named("vertex");
    if (faces == end) return {};
    if (vertices == end) reading_.refuse("has faces but no vertices; get a whole copy");
    if (std::max(vertices->count, faces->count) > file_.size()) {
      reading_.refuse("the file is truncated: it is too short for its counts; get a whole copy");
    }
    face_count_ = faces->count;
    model_.up = ply::up_in(header_);
    for (const std::string& name : texture_names(header_)) {
      textures_.push_back(reading_.add_texture(name, {.cutoff = 128}));
    }
    if (std::ranges::count(textures_, 0) == std::ssize(textures_)) textures_.clear();

    const auto start_of = [&](auto wanted, auto from, std::uint64_t offset) {
      for (; from != wanted; ++from) offset = ply::skip_element(file_, header_, *from, offset);
      return offset;
    };
    const auto first = header_.elements.begin();
    const std::uint64_t after = read_vertices(*vertices, start_of(vertices, first, header_.size));
    read_faces(*faces, faces > vertices ? start_of(faces, vertices + 1, after)
                                        : start_of(faces, first, header_.size));
    if (!uv_.values.empty()) {
      std::erase_if(model_.columns, [](auto& c) { return c.field.name == field_names::kColor; });
      Column white = Column::standard(field_names::kColor, Per::triangle);
      for (std::size_t at = 0; at < texture_.values.size(); at += sizeof(std::uint16_t)) {
        white.add(load<std::uint16_t>(&texture_.values[at]) != 0 ? kWhite : kNeutralColor);
      }
      for (Column* column : {&white, &uv_, &texture_}) model_.columns.push_back(std::move(*column));
    }
    return std::move(model_);
  }

 private:
  std::uint64_t read_vertices(const Element& element, std::uint64_t start) {
    Properties properties(element);
    const auto position = properties.take({{"x", "y", "z"}});
    if (position.empty()) reading_.refuse("its vertices lack x, y or z; save it again with them");
    const auto normal = properties.take({{"nx", "ny", "nz"}});
    const auto uv = textures_.empty()
                        ? Properties::Places()
                        : properties.take({{"s", "t"}, {"u", "v"}, {"texture_u", "texture_v"}});
    Extras extras(element, properties, Per::vertex);
    vertex_bytes_ = static_cast<double>(element.count * (extras.row_size() + 4 * uv.size()));
    reading_.require_room(element.count, face_count_, vertex_bytes_);
    Column normals = Column::standard(field_names::kNormal, Per::vertex);
    Rows rows(reading_, file_, header_, element, start);
    model_.positions.reserve(element.count);
    for (std::uint64_t row = 0; row < element.count; ++row) {
      rows.next();
      model_.positions.push_back(vector_in(rows, position));
      if (!normal.empty()) normals.add(to_normal(vector_in(rows, normal)));
      if (!uv.empty()) uv_.add(glm::vec2(rows.value(uv[0]), rows.value(uv[1])));
      extras.add(rows);
    }
    if (!normal.empty()) model_.columns.push_back(std::move(normals));
    extras.finish(model_);
    if (header_.encoding == Encoding::ascii &&
        element.properties[position[0]].type == ScalarType::f32) {
      round_to_floats();
    }
    return rows.offset();
  }

  // Text may have more digits than its header says. They are kept where they matter.
  void round_to_floats() {
    Box box;
    for (const glm::dvec3& position : model_.positions) box.add(position);
    const Box allowed{glm::dvec3(-8 * box.longest_side()), glm::dvec3(8 * box.longest_side())};
    if (!allowed.contains(box.min) || !allowed.contains(box.max) || !(allowed.max.x < 1e38)) return;
    for (glm::dvec3& position : model_.positions) position = glm::vec3(position);
  }

  void read_faces(const Element& element, std::uint64_t start) {
    Properties properties(element);
    const auto indices = properties.take({{"vertex_indices"}, {"vertex_index"}}, true);
    if (indices.empty()) reading_.refuse("its faces have no vertex_indices; save it again");
    const auto uvs = properties.take({{"texcoord"}}, true);
    const auto number = properties.take({{"texnumber"}});
    const bool own_uvs = !uvs.empty() && !textures_.empty();
    if (own_uvs) uv_ = Column::standard(field_names::kUv, Per::corner);
    Extras extras(element, properties, Per::triangle);
    const auto require_room = [&](std::uint64_t triangles) {
      const std::size_t each = extras.row_size() + (own_uvs ? 29 : 0);
      reading_.require_room(model_.positions.size(), triangles,
                            vertex_bytes_ + static_cast<double>(triangles * each));
    };
    require_room(element.count);
    model_.triangles.reserve(element.count);
    Rows rows(reading_, file_, header_, element, start);
    for (std::uint64_t row = 0; row < element.count; ++row) {
      rows.next();
      cut(rows.list(indices[0]), element.name == "tristrips", row);
      const double which = number.empty() ? 0 : rows.value(number[0]);
      const bool mapped = which >= 0 && which < static_cast<double>(textures_.size()) &&
                          (!own_uvs || rows.list(uvs[0]).size() == 2 * polygon_.size());
      for (const Triangle& piece : pieces_) {
        model_.triangles.push_back({polygon_[piece[0]], polygon_[piece[1]], polygon_[piece[2]]});
        extras.add(rows);
        if (model_.triangles.size() % 65536 == 0) require_room(model_.triangles.size());
        if (textures_.empty()) continue;
        texture_.add(mapped ? textures_[static_cast<std::size_t>(which)] : std::uint16_t{0});
        if (!own_uvs) continue;
        const auto list = rows.list(uvs[0]);
        for (const std::size_t i : piece) {
          uv_.add(mapped ? glm::vec2(list[2 * i], list[2 * i + 1]) : glm::vec2(0));
        }
      }
    }
    extras.finish(model_);
  }

  // Fills `polygon_` and `pieces_`. Strips are parted by an index of -1.
  void cut(std::span<const double> indices, bool strips, std::uint64_t row) {
    polygon_.clear();
    pieces_.clear();
    for (std::uint32_t run = 0; const double index : indices) {
      if (strips && index == -1) {
        run = 0;
        continue;
      }
      if (!(index >= 0 && index < static_cast<double>(model_.positions.size())) ||
          static_cast<std::uint32_t>(index) != index) {
        reading_.refuse(
            "the index {} of face {} is out of range: there are {} vertices; correct it", index,
            row, model_.positions.size());
      }
      const auto last = static_cast<std::uint32_t>(polygon_.size());
      polygon_.push_back(static_cast<std::uint32_t>(index));
      if (strips && ++run >= 3) pieces_.push_back({last - 1 - run % 2, last - 2 + run % 2, last});
    }
    if (!strips) triangulate(model_.positions, polygon_, pieces_);
  }

  const Reading& reading_;
  File file_;
  ply::Header header_;
  Model model_;
  std::uint64_t face_count_ = 0;
  double vertex_bytes_ = 0;  // of their colours and attributes
  std::vector<std::uint16_t> textures_;
  Column uv_ = Column::standard(field_names::kUv, Per::vertex);
  Column texture_ = Column::standard(field_names::kTexture, Per::triangle);
  std::vector<std::uint32_t> polygon_;
  std::vector<Triangle> pieces_;
};

}  // namespace

Model read_ply(const Reading& reading) {
  return PlyReader(reading).read();
}

std::vector<std::string> names_in_ply(const std::filesystem::path& path) {
  return texture_names(ply::read_header(File::open(path)));
}

}  // namespace lodestream::formats::mesh
