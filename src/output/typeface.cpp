#include "output/typeface.hpp"

#include <ft2build.h>
#include FT_FREETYPE_H

#include <bit>

#include "base/fail.hpp"

namespace lodestream::output {
namespace {

// The file holds its own copyright notice and licence, as that licence asks of every copy.
constexpr unsigned char kFontFile[] = {
#embed LODESTREAM_FONT
};

constexpr int kSubpixels = 64;  // FreeType's unit of length
// Hinting only upright keeps small text crisp, and widths in proportion at every size.
constexpr FT_Int32 kLoading = FT_LOAD_TARGET_LIGHT | FT_LOAD_NO_BITMAP;

// Takes the first character off `text`. A control character counts as a space.
char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  const int length = std::countl_one(lead);
  if (length == 0) return std::max<char32_t>(lead, U' ');
  char32_t character = lead & (0x7F >> length);
  int taken = 1;
  for (; taken < length && !text.empty() && (text.front() & 0xC0) == 0x80; ++taken) {
    character = character << 6 | (text.front() & 0x3F);
    text.remove_prefix(1);
  }
  return length > 1 && taken == length ? character : U'\uFFFD';
}

}  // namespace

struct Typeface::Font {
  Font() = default;
  Font(const Font&) = delete;
  Font& operator=(const Font&) = delete;
  ~Font() { FT_Done_FreeType(library); }

  // Loads each glyph of `text` and calls `use(pen, rest)` while that is true: the pen is after
  // the glyph, in subpixels, and `rest` is the text after it.
  template <class Use>
  void set(std::string_view text, FT_Int32 flags, const Use& use) const {
    FT_Pos pen = 0;
    for (FT_UInt previous = 0; !text.empty();) {
      const FT_UInt glyph = FT_Get_Char_Index(face, take_character(text));
      FT_Vector kerning{};
      FT_Get_Kerning(face, std::exchange(previous, glyph), glyph, FT_KERNING_UNFITTED, &kerning);
      FT_Vector start{pen + kerning.x, 0};
      FT_Set_Transform(face, nullptr, &start);
      if (FT_Load_Glyph(face, glyph, flags) != 0) continue;
      pen = start.x + (face->glyph->linearHoriAdvance >> 10);
      if (!use(pen, text)) return;
    }
  }

  FT_Library library = nullptr;
  FT_Face face = nullptr;
};

Typeface::Typeface(int size) : font_(std::make_unique<Font>()) {
  if (FT_Init_FreeType(&font_->library) != 0 ||
      FT_New_Memory_Face(font_->library, kFontFile, sizeof kFontFile, 0, &font_->face) != 0 ||
      FT_Set_Pixel_Sizes(font_->face, 0, size) != 0) {
    fail("cannot load the built-in font");
  }
}

Typeface::~Typeface() = default;

int Typeface::width_of(std::string_view text) const {
  FT_Pos end = 0;
  font_->set(text, FT_LOAD_NO_HINTING, [&](FT_Pos pen, std::string_view) {
    end = pen;
    return true;
  });
  return static_cast<int>((end + kSubpixels - 1) / kSubpixels);
}

std::string Typeface::fitted(std::string_view text, int width) const {
  constexpr std::string_view kEllipsis = "\u2026";
  constexpr std::size_t kMostBytes = 1024;  // since some characters have no width
  const int room = width - width_of(kEllipsis);
  std::size_t kept = 0;
  bool fits = true;
  font_->set(text, FT_LOAD_NO_HINTING, [&](FT_Pos pen, std::string_view rest) {
    const std::size_t taken = text.size() - rest.size();
    if (pen <= room * kSubpixels) kept = taken;
    fits = pen <= width * kSubpixels && taken < kMostBytes;
    return fits;
  });
  return fits ? std::string(text) : std::string(text.substr(0, kept)).append(kEllipsis);
}

void Typeface::draw(std::string_view text,
                    const std::function<void(int, int, float)>& cover) const {
  font_->set(text, kLoading | FT_LOAD_RENDER, [&](FT_Pos, std::string_view) {
    const FT_GlyphSlotRec& glyph = *font_->face->glyph;
    for (int y = 0; y < static_cast<int>(glyph.bitmap.rows); ++y) {
      for (int x = 0; x < static_cast<int>(glyph.bitmap.width); ++x) {
        const float ink = glyph.bitmap.buffer[y * glyph.bitmap.pitch + x];
        if (ink > 0) cover(glyph.bitmap_left + x, y - glyph.bitmap_top, ink / 255);
      }
    }
    return true;
  });
}

}  // namespace lodestream::output
