#include "formats/mesh/layer.hpp"

#include "formats/text.hpp"

namespace lodestream::formats::mesh {
namespace {

namespace fs = std::filesystem;
using Member = LayerMaker::Member;

constexpr std::uint64_t kPartSize = 32768;

// `vertex` starts with the position.
Schema triangle_schema(std::span<const Field> vertex, const std::string& sequence) {
  Schema schema;
  schema.kind = ElementKind::mesh;
  UniqueNames names;
  const auto add = [&](Field field) {
    field.offset = static_cast<std::uint32_t>(schema.record_size);
    schema.record_size += field.components * size_of(field.type);
    schema.fields.push_back(std::move(field));
  };
  for (const auto name : {field_names::kShare, field_names::kVertex}) names.claim(name);
  for (const std::string_view prefix : field_names::kCornerPrefixes) {
    for (Field field : vertex) {
      field.name = names.claim(std::string(prefix) + field.name);
      add(std::move(field));
    }
  }
  add({.name = std::string(field_names::kShare), .type = ScalarType::u16, .components = 3});
  add({.name = std::string(field_names::kVertex), .components = 3});
  if (sequence.empty()) return schema;
  if (names.claim(sequence) != sequence || sequence == field_names::kUv ||
      sequence == field_names::kTexture) {
    fail<UsageError>(
        "--sequence cannot be called {}, as a part of the mesh is; choose another name", sequence);
  }
  add({.name = sequence, .type = ScalarType::u32});
  schema.dimensions = {sequence};
  return schema;
}

std::span<const Field> vertex_fields(const Schema& schema) {
  return std::span(schema.fields).first(MeshLayout::of_mesh(schema).vertex_fields);
}

// Has the fields of all members. One that they hold in unlike types is held in doubles.
Schema joint_schema(std::span<const Member> members, const std::string& sequence) {
  std::vector<Field> vertex;
  for (const Member& member : members) {
    for (const Field& field : vertex_fields(member.schema)) {
      const auto found = std::ranges::find(vertex, field.name, &Field::name);
      if (found == vertex.end()) {
        vertex.push_back(field);
      } else if (found->type != field.type) {
        found->type = ScalarType::f64;
      }
    }
  }
  Schema schema = triangle_schema(vertex, sequence);
  schema.up = members.front().schema.up;
  return schema;
}

// Copies a field of some records into others. Without `from`, it gets what stands for no value.
void copy_field(const Field* from, const Schema& from_schema, const std::byte* records,
                const Field& to, std::size_t to_size, std::span<std::byte> into) {
  std::byte* at = into.data() + to.offset;
  const std::size_t size = to.components * size_of(to.type);
  Bytes absent(size);
  if (to.name.ends_with(field_names::kColor) && to.components == 3) {
    store(absent.data(), kNeutralColor);
  } else if (to.components == 1) {
    visit(to.type, [&]<class T>(T) { store(absent.data(), std::numeric_limits<T>::quiet_NaN()); });
  }
  for (std::size_t i = 0; i < into.size() / to_size; ++i, at += to_size) {
    const std::byte* record = records + i * from_schema.record_size;
    if (from == nullptr || from->type == to.type) {
      std::memcpy(at, from != nullptr ? record + from->offset : absent.data(), size);
      continue;
    }
    for (std::size_t part = 0; part < to.components; ++part) {
      store(at + part * sizeof(double), from->read(record + part * size_of(from->type)));
    }
  }
}

class MeshLayer final : public Input {
 public:
  MeshLayer(const fs::path& first, Schema joint, File file, std::vector<Member> members,
            Textures textures, std::uint64_t dropped)
      : Input(first, std::move(joint), {}),
        file_(std::move(file)),
        members_(std::move(members)),
        textures_(std::move(textures)),
        dropped_(dropped) {
    for (const Member& member : members_) {
      count_ += member.count;
      for (std::uint64_t at = 0; at < member.count; at += kPartSize)
        parts_.push_back({&member, at});
    }
  }

  [[nodiscard]] std::uint64_t count() const override { return count_; }
  [[nodiscard]] std::size_t part_count() const override { return parts_.size(); }
  [[nodiscard]] std::uint64_t dropped() const override { return dropped_; }
  [[nodiscard]] FormatHeader header() const override { return textures_.header(); }
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override {
    return {static_cast<std::uint8_t>(schema().find(field_names::kColor) != nullptr ? 8 : 0)};
  }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const auto [member, first] = parts_[part];
    const std::size_t size = schema().record_size;
    const std::uint64_t end = std::min(first + kPartSize, member->count);
    for (std::uint64_t at = first; at < end; at += scratch.size() / size) {
      const auto piece = scratch.first(std::min(scratch.size() / size, end - at) * size);
      read_records(*member, at, piece);
      consume(piece);
    }
  }

  [[nodiscard]] Bytes sample(std::size_t wanted) const override {
    const std::size_t size = schema().record_size;
    const std::uint64_t stride = count_ / std::max<std::size_t>(wanted, 1) + 1;
    Bytes records;
    for (const Member& member : members_) {
      for (std::uint64_t at = 0; at < member.count; at += stride) {
        // An even stride could keep to one column of a grid.
        const std::uint64_t aside = (at * 0x9E3779B97F4A7C15U >> 32) % stride;
        records.resize(records.size() + size);
        read_records(member, std::min(at + aside, member.count - 1), std::span(records).last(size));
      }
    }
    return records;
  }

 private:
  struct Part {
    const Member* member;
    std::uint64_t first;
  };

  void read_records(const Member& member, std::uint64_t first, std::span<std::byte> into) const {
    const std::uint64_t offset = member.start + first * member.schema.record_size;
    if (member.schema.fields == schema().fields) return file_.read(offset, into);
    Bytes own(into.size() / schema().record_size * member.schema.record_size);
    file_.read(offset, own);
    for (const Field& field : schema().fields) {
      copy_field(member.schema.find(field.name), member.schema, own.data(), field,
                 schema().record_size, into);
    }
  }

  File file_;
  std::vector<Member> members_;
  Textures textures_;
  std::uint64_t dropped_;
  std::uint64_t count_ = 0;
  std::vector<Part> parts_;
};

Schema schema_of(const Model& model, const std::string& sequence, const Reading& reading) {
  const bool floats = std::ranges::all_of(
      model.positions, [](const glm::dvec3& p) { return glm::dvec3(glm::vec3(p)) == p; });
  std::vector<Field> vertex{{.name = std::string(field_names::kPosition),
                             .type = floats ? ScalarType::f32 : ScalarType::f64,
                             .components = 3}};
  std::size_t size = sizeof(glm::dvec3);
  for (const Column& column : model.columns) {
    size += column.size();
    if (size > kMostVertexSize) {
      reading.refuse("has over {} bytes of attributes on a vertex and its face; save it with fewer",
                     kMostVertexSize - sizeof(glm::dvec3));
    }
    vertex.push_back(column.field);
  }
  Schema schema = triangle_schema(vertex, sequence);
  schema.up = model.up;
  return schema;
}

}  // namespace

LayerMaker::LayerMaker(const OpenOptions& options, bool tiles)
    : sequence_(options.sequence),
      most_borders_(tiles ? options.memory / 512 : 0),
      workers_(options.threads),
      file_(File::create_nameless(options.scratch)) {}

// Each corner has a share of 1, but for the first at its place, which balances them.
std::vector<std::uint16_t> LayerMaker::shares_of(const Model& model, const Surface& surface,
                                                 const Member& member) {
  const std::size_t offset = MeshLayout::of_mesh(member.schema).share->offset;
  std::vector<std::uint16_t> shares(3 * model.triangles.size(), 1);
  for (std::size_t place = 0; place < surface.place_count(); ++place) {
    const auto corners = surface.corners_at(place);
    if (corners.empty()) continue;
    const std::size_t first = corners.front();
    const auto share = static_cast<std::uint16_t>(1 - corners.size());
    if (most_borders_ > 0 && surface.is_on_border(place)) {
      const glm::dvec3& position = model.positions[model.triangles[first / 3][first % 3]];
      if (const auto found = borders_.find(position); found != borders_.end()) {
        found->second.share -= static_cast<std::uint16_t>(corners.size());
        found->second.changed = true;
        continue;
      }
      if (borders_.size() < most_borders_) {
        const std::uint64_t record = member.start + first / 3 * member.schema.record_size;
        borders_[position] = {record + offset + first % 3 * sizeof share, share};
      }
    }
    shares[first] = share;
  }
  return shares;
}

bool LayerMaker::add(Model model, std::uint32_t number, const Reading& reading) {
  dropped_ += drop_unusable(model);
  if (model.triangles.empty()) return false;
  const Surface surface(model);
  const auto is_normal = [](const Column& c) { return c.field.name == field_names::kNormal; };
  const auto given = std::ranges::find_if(model.columns, is_normal);
  Column normals = surface.normals(given != model.columns.end() ? &*given : nullptr, workers_);
  std::erase_if(model.columns, is_normal);
  model.columns.insert(model.columns.begin(), std::move(normals));

  const Member& member =
      members_.emplace_back(schema_of(model, sequence_, reading), size_, model.triangles.size());
  const std::vector<std::uint16_t> shares = shares_of(model, surface, member);
  const MeshLayout layout = MeshLayout::of_mesh(member.schema);
  const std::size_t size = member.schema.record_size;
  constexpr std::size_t kBatch = 4096;
  std::vector<Bytes> buffers(workers_.count());
  workers_.for_each((member.count + kBatch - 1) / kBatch, [&](std::size_t batch, unsigned worker) {
    const std::size_t first = batch * kBatch;
    Bytes& records = buffers[worker];
    reading.monitor.throw_if_cancelled();
    const std::size_t count = std::min<std::size_t>(kBatch, member.count - first);
    records.resize(count * size);
    const auto for_each_corner = [&](const auto& use) {
      for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t k = 0; k < 3; ++k) {
          use(&records[i * size + k * layout.vertex_size], first + i, k);
        }
      }
    };
    for_each_corner([&](std::byte* vertex, std::size_t triangle, std::size_t k) {
      layout.set_position(vertex, model.positions[model.triangles[triangle][k]]);
    });
    for (const Field* field = layout.position; const Column& column : model.columns) {
      const std::size_t offset = (++field)->offset;
      const std::size_t bytes = column.size();
      for_each_corner([&](std::byte* vertex, std::size_t triangle, std::size_t k) {
        const std::size_t row = model.row_of(column, 3 * triangle + k);
        std::memcpy(vertex + offset, &column.values[row * bytes], bytes);
      });
    }
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(&records[i * size + layout.share->offset], &shares[3 * (first + i)],
                  3 * sizeof(std::uint16_t));
      if (!sequence_.empty()) store(&records[(i + 1) * size - sizeof number], number);
    }
    file_.write(size_ + first * size, records);
  });
  size_ += member.count * size;
  return true;
}

std::unique_ptr<Input> LayerMaker::finish(const fs::path& first, Textures textures) && {
  for (const auto& [place, balance] : borders_) {
    if (balance.changed) file_.write(balance.offset, bytes_of(balance.share));
  }
  Schema schema = joint_schema(members_, sequence_);
  if (MeshLayout::of_mesh(schema).vertex_size > kMostVertexSize) {
    fail("{}: it and the other files have too many attributes between them; build them apart",
         first.string());
  }
  return std::make_unique<MeshLayer>(first, std::move(schema), std::move(file_),
                                     std::move(members_), std::move(textures), dropped_);
}

}  // namespace lodestream::formats::mesh
