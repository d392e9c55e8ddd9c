// STL lists three vertices for each triangle. Its normals are often wrong, and are not read.
#include "formats/mesh/model.hpp"
#include "formats/mesh/obj_text.hpp"

namespace lodestream::formats::mesh {
namespace {

constexpr std::size_t kHeaderSize = 84;
constexpr std::size_t kFacetSize = 50;

void read_binary(const Reading& reading, const File& file, std::uint64_t count, Model& model) {
  constexpr std::uint64_t kBatch = 16384;
  reading.require_room(3 * count, count);
  model.positions.reserve(3 * count);
  Bytes facets;
  for (std::uint64_t first = 0; first < count; first += kBatch) {
    facets.resize(std::min(kBatch, count - first) * kFacetSize);
    file.read(kHeaderSize + first * kFacetSize, facets);
    for (std::size_t at = 0; at < facets.size(); at += kFacetSize) {
      for (std::size_t corner = 1; corner <= 3; ++corner) {
        model.positions.emplace_back(load<glm::vec3>(&facets[at + corner * sizeof(glm::vec3)]));
      }
    }
  }
}

void read_ascii(const Reading& reading, const File& file, Model& model) {
  obj::Lines lines(file);
  std::size_t corners = 0;
  bool ended = false;
  while (auto line = lines.next()) {
    for (std::string word; !(word = lower_case(obj::take_word(*line))).empty();) {
      ended = word == "endsolid";
      if (ended || word == "solid") break;  // a name follows
      if (word == "endloop" && std::exchange(corners, 0) != 3) {
        reading.refuse("the facet that ends on line {} is no triangle; correct it", lines.number());
      }
      if (word != "vertex") continue;
      glm::dvec3& position = model.positions.emplace_back();
      for (int axis = 0; axis < 3; ++axis) {
        const auto number = obj::take_number(*line);
        if (!number) reading.refuse("line {} lacks a number; correct it", lines.number());
        position[axis] = *number;
      }
      ++corners;
      if (const std::size_t count = model.positions.size(); count % 65536 == 0) {
        reading.require_room(count, count / 3);
      }
    }
  }
  if (!ended || corners != 0) {
    reading.refuse("is truncated: it does not end in \"endsolid\"; get a whole copy");
  }
}

}  // namespace

Model read_stl(const Reading& reading) {
  const File file = File::open(reading.path);
  const std::uint64_t size = file.size();
  std::string start(std::min<std::uint64_t>(size, 512), ' ');
  file.read(0, std::as_writable_bytes(std::span(start)));
  std::uint32_t count = 0;
  if (size >= kHeaderSize) file.read(kHeaderSize - sizeof count, writable_bytes_of(count));
  // A program that writes to a pipe cannot go back to fill in the count.
  if (count == 0 && size > kHeaderSize && (size - kHeaderSize) % kFacetSize == 0) {
    count = static_cast<std::uint32_t>((size - kHeaderSize) / kFacetSize);
  }
  const std::uint64_t needed = kHeaderSize + std::uint64_t{count} * kFacetSize;
  // Binary files may start with "solid" too.
  const bool is_text = size != needed && start.find('\0') == std::string::npos &&
                       lower_case(start).find("solid") != std::string::npos;
  Model model;
  if (is_text) {
    read_ascii(reading, file, model);
  } else if (size < needed) {
    refuse_utf16(start, file.path());
    reading.refuse("is truncated, or is not an STL file; get a whole copy");
  } else if (size - needed >= kFacetSize) {
    reading.refuse("holds more than the {} triangles that it counts; save it again", count);
  } else {
    read_binary(reading, file, count, model);
  }
  model.triangles.resize(model.positions.size() / 3);
  for (std::uint32_t first = 0; Triangle& triangle : model.triangles) {
    triangle = {first, first + 1, first + 2};
    first += 3;
  }
  return model;
}

}  // namespace lodestream::formats::mesh
