#include <algorithm>
#include <cmath>
#include <set>

#include "formats/contents.hpp"

namespace lodestream::formats::test {
namespace {

using Text = TablesTest;
using Meaning = TablesTest;
using Joining = TablesTest;
using Export = TablesTest;

/// `header`, and then `row(index)` for each index below `count`.
std::string rows(std::string header, int count, const std::function<std::string(int)>& row) {
  for (int index = 0; index < count; ++index) header += row(index);
  return header;
}

TEST_F(Text, EveryWayOfSavingATableGivesTheSamePoints) {
  for (const char* text : {
           "x,y,z\n1.5,2,3\n-4,5.25,6\n",
           "\xEF\xBB\xBFx,y,z\r\n1.5,2,3\r\n-4,5.25,6",
           "x,y,z\r1.5,2,3\r-4,5.25,6\r",
           "Z;X;Y\n3;1,5;2\n6;-4;5,25\n",
           "x\ty\tz\n1,5\t2\t3\n-4\t5,25\t6\n",
           "x y z\n1,5 2 3\n-4 5,25 6\n",
           "x|y|z\n1.5|2|3\n-4|5.25|6\n",
           "sep=;\nx;y;z\n1.5;2;3\n-4;5.25;6\n",
           "\"x\",\"y\",\"z\"\n\"1,5\",\"2\",\"3\"\n\"-4\",\"5,25\",\"6\"\n",
           "Run 7, embryo 2\n\nx,y,z\n\n1.5,2,3\n,,\n  \n-4,5.25,6\n\n,,\n",
           "Nuclei,,\n,,\nx,y,z\n1.5,2,3\n-4,5.25,6\n",
           "x, y, z\n +1.5, 2 , 3\n-4e0, 5.25, 6\n",
           "x,y,z,\n1.5,2,3,\n-4,5.25,6,\n",
           "x,y,z\n1.5,2,3,\n-4,5.25,6,\n",
           "# made by hand\n# x y z\n1.5   2\t3\n# a note\n  -4 5.25 6  \n",
           "//X,Y,Z\n2\n1.5,2,3\n-4,5.25,6\n",
           "x,y,z\nmm,mm,mm\n1.5,2,3\n-4,5.25,6\n",
           "x [um] y [um] z [um]\n1.5 2 3\n-4 5.25 6\n",
           "1.5,2,3\n-4,5.25,6\n",
           "1,5;2;3\n-4;5,25;6\n",
           "0,1,2\n1.5,2.0,3.0\n-4.0,5.25,6.0\n",
       }) {
    SCOPED_TRACE(text);
    const Contents table = read("a.csv", text);
    EXPECT_THAT(table.triples(), ElementsAre(1.5, 2, 3, -4, 5.25, 6));
    EXPECT_THAT(names_of(table.schema), ElementsAre("position"));
    EXPECT_THAT(table.schema.axis_names, ElementsAre("x", "y", "z"));
    EXPECT_EQ(table.dropped, 0);
  }
}

TEST_F(Text, RowsWithoutAFinitePositionOrDimensionAreCounted) {
  const Contents table = read(
      "a.csv", "x,y,z,t,c\n1,2,3,0,a\nnan,2,3,0,b\n1,,3,0,c\n1,2,inf,0,d\n1,2,3,NA,e\n4,5,6,1,f\n");
  EXPECT_THAT(table.triples(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(table.labels.at("c"), ElementsAre("a", "f"));
  EXPECT_EQ(table.dropped, 4);
  EXPECT_EQ(read("a.csv", "x,y,z\nnan,1,1\n").count(), 0);
}

TEST_F(Text, AMalformedRowIsAnErrorWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"x,y,z\n1,2,3\n\n4,5\n6,7,8\n", "line 4 has 2 values, not 3"},
      {"x,y,z\n1,2\n3,4\n", "line 2 has 2 values, not 3"},
      {"x,y,z\n1,2,3,4\n5,6,7,8\n", "line 2 has 4 values, not 3"},
      {"x,y,z\na,b,c\n1,2,3\n", "line 2, column x: \"a\" is not a number"},
      {"1 2\n1 2 3\n4 5 6\n", "line 1 has 2 values"},
      {"1 2 oops\n1 2 3\n4 5 6\n", "line 1, column 3: \"oops\""},
      {"x,y,n\r\n1,2,\"a\r\nb\"\r\n\r\n3,4e,c\r\n", "line 5, column y: \"4e\""},
      {"x,y,t\n1,2,3\n1,2,4\n1,2,soon\n", "line 4, column t"},
      {"x,y,n\n1,2,a\n3,4,\"b\n5,6,c\n", "line 3 opens a quote"},
      {"x,y,n\n1,2,Z\xFCrich\n", "line 2, column n"},
      {"x\ty\n1,234\t5\n", "may mark decimals or thousands"},
      {"x;y\n1,5;2,5\n1.234,5;2\n", "line 3, column x"},
      {std::string("\xFF\xFEx\0,\0y\0", 8), "save it as UTF-8"},
      {"x,y,z\n", "the file is empty"},
      {"", "the file is empty"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(error("a.csv", text), AllOf(HasSubstr("a.csv: "), HasSubstr(message))) << text;
  }
  const std::string many =
      rows("x,y,z\n", 200'000, [](int i) { return i == 177'777 ? "1,2\n" : "1,2,3\n"; });
  EXPECT_THAT(error("a.csv", many), HasSubstr("line 177779 has 2 values"));
}

TEST_F(Text, QuotedLineBreaksSurvivePartsReadInAnyOrderByAnyThread) {
  constexpr int kCount = 40'000;
  const auto note = [](int i) {
    return fmt::format("7,8,\"\"a\"\"\n{}\n1,2,3", std::string(i % 97, 'n'));
  };
  const auto source = open_file(save("a.csv", rows("x,y,note\n", kCount, [&](int i) {
                                       return i % 5 == 0 ? fmt::format("{},0,5\" disk\n", i)
                                                         : fmt::format("{},0,\"{}\"\n", i, note(i));
                                     })));
  ASSERT_GT(source->part_count(), 2);
  std::vector<std::string> parts(source->part_count());
  Workers(3).for_each(parts.size(), [&](std::size_t index, unsigned /*worker*/) {
    const std::size_t part = parts.size() - 1 - index;
    std::vector<std::byte> scratch(4096);
    source->read(part, scratch, [&](std::span<const std::byte> records) {
      parts[part].append(reinterpret_cast<const char*>(records.data()), records.size());
    });
  });
  const Contents table(*source);
  EXPECT_TRUE(rows("", static_cast<int>(parts.size()), [&](int i) { return parts[i]; }) ==
              table.records);
  const Numbers x = table.numbers("position");
  ASSERT_EQ(x.size(), kCount);
  for (int index = 0; index < kCount; ++index) ASSERT_EQ(x[index], index);
  EXPECT_EQ(table.texts("note")[97], "7,8,\"a\"\n\n1,2,3");
  EXPECT_EQ(table.texts("note")[5], "5\" disk");
}

TEST_F(Text, TheSampleReachesEveryTimeStep) {
  const auto source = open_file(save("a.csv", rows("x,y,z,t\n", 100'000, [](int i) {
                                       return fmt::format("{},1,2,{}\n", i, i / 2000);
                                     })));
  const auto bytes = source->sample(2000);
  EXPECT_EQ(bytes, source->sample(2000));
  Contents sample;
  sample.schema = source->schema();
  sample.records.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const Numbers times = sample.numbers("t");
  EXPECT_EQ(std::set(times.begin(), times.end()).size(), 50);
  EXPECT_NEAR(sample.count(), 2000, 200);
}

TEST_F(Text, ALateCellOfAnotherKindChangesItsColumnAndLosesNothing) {
  constexpr int kLate = 20'011;
  const Contents table = read(
      "a.csv", rows("x,y,word,id,sparse,,red,green,blue\n", 30'000, [](int i) {
        return i == kLate ? "0,0,n.d.,9007199254740993,here,there,0.5,2,3\n" : "0,0,1,2,,,1,2,3\n";
      }));
  EXPECT_EQ(table.texts("word")[kLate], "n.d.");
  EXPECT_EQ(table.texts("word")[0], "1");
  EXPECT_THAT(listener.warnings, ElementsAre(HasSubstr("column word is read as text")));
  EXPECT_EQ(table.texts("sparse")[kLate], "here");
  EXPECT_EQ(table.texts("column_6")[kLate], "there");
  EXPECT_EQ(table.numbers("color")[kLate], 0.5);
  EXPECT_EQ(get<std::int64_t>(table.records,
                              (kLate * table.schema.record_size) + table.field("id").offset),
            9'007'199'254'740'993);
}

TEST_F(Text, ALongTextIsStoredAsIntegersOnlyIfEveryRowAllows) {
  constexpr std::size_t kRows = 1 << 20;
  constexpr std::string_view kRow = "7.25 -3 1\n";
  std::string text = "x y n\n";
  for (std::size_t row = 0; row < kRows; ++row) text += kRow;
  const std::size_t late = 6 + (1001 * kRow.size());
  const auto with_row = [&](std::string_view row) {
    return read("a.txt", text.replace(late, row.size(), row));
  };

  const Contents tight = with_row("nan  -3 1");
  ASSERT_EQ(tight.schema.record_size, 16);
  EXPECT_EQ((get<std::int32_t>(tight.records, 0) * tight.schema.scale.x) + tight.schema.origin.x,
            7.25);
  EXPECT_EQ(tight.dropped, 1);
  const Contents loose = with_row("7.251 3 1");
  EXPECT_EQ(get<double>(loose.records, 1001 * loose.schema.record_size), 7.251);
}

TEST_F(Text, AColumnOfUniqueTextsIsKeptWholePastTheLimitOnLabels) {
  const auto id = [](int i) { return i == 69'001 ? std::string(90, 'L') : fmt::format("id{}", i); };
  const std::string text = rows("x,y,id\n", 70'000, [&](int i) { return "0,0," + id(i) + "\n"; });
  const Texts ids = read("a.csv", text).texts("id");
  for (int index = 0; index < 70'000; ++index) ASSERT_EQ(ids[index], id(index));
  EXPECT_THAT(error("a.csv", text, {.dimensions = {"id"}}), HasSubstr("too many for a dimension"));
}

TEST_F(Text, HeaderlessColumnsAreNamedOnlyWhereTheirOrderIsPlain) {
  EXPECT_THAT(read("a.txt", "1.5 2.5 3 10 20 30\n").triples("color"), ElementsAre(10, 20, 30));
  EXPECT_THAT(names_of(read("a.xyz", "1 2 3 0 -0.6 0.8\n").schema),
              ElementsAre("position", "column_4", "column_5", "column_6"));
  const Contents scans = read("a.pts", "1\n1 2 3 40 10 20 30\n1\n4 5 6 -7 1 2 3\n");
  EXPECT_THAT(scans.triples("color"), ElementsAre(10, 20, 30, 1, 2, 3));
  EXPECT_THAT(scans.numbers("intensity"), ElementsAre(40, -7));
  EXPECT_THAT(error("a.pts", "3\n1 2 3\n4 5 6\n"), HasSubstr("truncated"));

  const std::string tracks = "2 1 48 90 65 64\n3 1 72 89 64 66\n";
  EXPECT_THAT(error("a.txt", tracks), AllOf(HasSubstr("--columns"), HasSubstr("1 to 6")));
  const Contents chosen = read("a.txt", tracks, {.columns = {"4", "5", "6"}, .dimensions = {"1"}});
  EXPECT_THAT(chosen.triples(), ElementsAre(90, 65, 64, 89, 64, 66));
  EXPECT_THAT(chosen.schema.dimensions, ElementsAre("column_1"));
}

TEST_F(Meaning, PositionsAreFoundUnderTheNamesThatToolsGiveThem) {
  for (const char* header :
       {"X,Y,Z", "x_um,y_um,z_um", "X (px),Y (px),Z (px)", "Position X,Position Y,Position Z",
        "Easting,Northing,Elevation", "x_centroid,y_centroid,z_centroid",
        "Points:0,Points:1,Points:2", "Location_Center_X,Location_Center_Y,Location_Center_Z"}) {
    EXPECT_THAT(read("a.csv", std::string(header) + "\n1,2,3\n").triples(), ElementsAre(1, 2, 3))
        << header;
  }
  for (const char* header : {"centroid-0,centroid-1,centroid-2", "x,y,X"}) {
    EXPECT_THAT(error("a.csv", std::string(header) + "\n1,2,3\n"),
                AllOf(HasSubstr("--columns"),
                      HasSubstr(std::string(header, 1) +
                                (header[1] == ',' ? ", y, X" : "entroid-0, centroid-1"))));
  }
  EXPECT_THAT(error("a.csv", "x,y\n1,2\n", {.dimensions = {"w"}}),
              AllOf(HasSubstr("--dim"), HasSubstr("x, y")));
}

TEST_F(Meaning, TrackMateHasFourHeadersAndTwoClocks) {
  const Contents spots = read("spots.csv",
                              "LABEL,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME,RADIUS\n"
                              "Label,X,Y,Z,T,Frame,Radius\nLabel,X,Y,Z,T,Frame,R\n,(micron),("
                              "micron),(micron),(sec),,(micron)\n"
                              "ID7,1,2,3,0.5,1,2.5\n");
  EXPECT_THAT(spots.triples(), ElementsAre(1, 2, 3));
  EXPECT_THAT(spots.schema.dimensions, ElementsAre("POSITION_T"));
  EXPECT_EQ(spots.field("POSITION_T").unit, "sec");
  EXPECT_THAT(spots.numbers("radius"), ElementsAre(2.5));
}

TEST_F(Meaning, UnitsComeOffNamesAndKeepAxesInProportion) {
  const Contents table =
      read("a.csv", "x [um],y [um],z [nm],Time (s),Area (a),Area (b)\n1,2,3,4,5,6\n");
  EXPECT_THAT(names_of(table.schema), ElementsAre("position", "Time", "Area (a)", "Area (b)"));
  EXPECT_EQ(table.field("position").unit, "um");
  EXPECT_EQ(table.field("Time").unit, "s");
  EXPECT_DOUBLE_EQ(table.schema.stretch.z, 1e-3);
  const Contents map = read("a.csv", "lat,lon,alt\n60,10,5\n");
  EXPECT_THAT(map.triples(), ElementsAre(10, 60, 5));
  EXPECT_NEAR(map.schema.stretch.x / map.schema.stretch.y, 0.5, 1e-9);
}

TEST_F(Meaning, TwoChosenColumnsMakeAFlatTable) {
  const Contents table = read("a.csv", "time,b,kind,well\n1,2,u,007\n",
                              {.columns = {"B", "time"}, .dimensions = {"3"}});
  EXPECT_THAT(table.triples(), ElementsAre(2, 1, 0));
  EXPECT_THAT(table.schema.axis_names, ElementsAre("b", "time"));
  EXPECT_THAT(table.schema.dimensions, ElementsAre("kind"));
  EXPECT_THAT(table.texts("well"), ElementsAre("007"));
}

TEST_F(Joining, FilesMayDifferInFormatColumnsAndColourDepth) {
  const Contents layer =
      read_all({save("0.csv", "x,y,z,kind,r,g,b\n1,2,3,u,0.5,0,1\n"), save("1.csv", "x,y\n"),
                save("2.tsv", "Kind\tY\tX\tsize\nv\t5\t4\t9\nu\t7\t6\t8\n"),
                save("3.xyz", "0.5 0.5 0.5 255 0 0\n")});
  EXPECT_THAT(layer.triples(), ElementsAre(1, 2, 3, 4, 5, 0, 6, 7, 0, 0.5, 0.5, 0.5));
  EXPECT_THAT(layer.texts("kind"), ElementsAre("u", "v", "u", ""));
  EXPECT_THAT(layer.numbers("size"), ElementsAre(testing::IsNan(), 9, 8, testing::IsNan()));
  EXPECT_THAT(layer.numbers("color"), ElementsAre(0.5, 0, 0, 255));
  EXPECT_THAT(layer.numbers("source_file"), ElementsAre(0, 2, 2, 3));
  EXPECT_THAT(layer.depths, ElementsAre(1, 0, 0, 8));
  EXPECT_THAT(error_of([&] {
                read_all({save("a.csv", "x_mm,y_mm\n1,2\n"), save("b.csv", "x_m,y_m\n1,2\n")});
              }),
              HasSubstr("b.csv: has x in m, but the files before it in mm"));
}

TEST_F(Joining, ASequenceCountsFilesInNaturalOrderEmptyOnesIncluded) {
  const Contents tables = read_all({save("t10.csv", "x,y,t\n10,0,0\n"), save("t2.csv", "x,y,t\n"),
                                    save("t1.csv", "x,y,t\n1,0,0\n")},
                                   {.sequence = "step"});
  EXPECT_THAT(tables.schema.dimensions, ElementsAre("step"));
  EXPECT_THAT(tables.numbers("position"), ElementsAre(1, 10));
  EXPECT_THAT(tables.numbers("step"), ElementsAre(0, 2));

  const Contents scans =
      read_all({save("s10.las", TestLas(0, 1).bytes()), save("s9.las", TestLas(0, 2).bytes())},
               {.dimensions = {"Classification"}, .sequence = "step"});
  EXPECT_THAT(scans.schema.dimensions, ElementsAre("step", "classification"));
  EXPECT_THAT(scans.numbers("step"), ElementsAre(0, 0, 1));
}

TEST_F(Joining, LasPointsWithoutAFiniteDimensionAreDropped) {
  TestLas las(1, 4);
  las.fill(20, [](int i) { return i == 1 ? std::nan("") : i; });
  const Contents points = read("a.las", las.bytes(), {.dimensions = {"gps_time"}});
  EXPECT_THAT(points.numbers("gps_time"), ElementsAre(0, 2, 3));
  EXPECT_EQ(points.dropped, 1);
}

TEST_F(Joining, NotesBesideTheDataInAFolderArePassedOver) {
  const std::vector data{save("d/a.ply", ""), save("d/b.pcd", "")};
  save("d/README.txt", "");
  save("d/index.csv", "");
  EXPECT_EQ(list_inputs(std::vector{folder / "d"}), data);
}

TEST_F(Export, CsvGivesBackItsTextsAndKeepsThemFromBeingFormulas) {
  const std::string csv =
      "x [mm],y [mm],z [mm],red,green,blue,time [s],'=name,v\n"
      "0.1,1e+300,-3,1,2,3,0,'=1+1,\n"
      "1,2,3,1,2,3,1,\"a, \"\"b\"\"\nc\",0.30000000000000004\n"
      "1,2,3,1,2,3,1,''@x,5\n"
      "1,2,3,1,2,3,1,\" 'tis \",5\n";
  const auto source = open_file(save("a.csv", csv));
  EXPECT_THAT(Contents(*source).texts("=name"),
              ElementsAre("=1+1", "a, \"b\"\nc", "'@x", " 'tis "));
  EXPECT_EQ(content_of(write_to("b.csv", *source)), csv);
}

TEST_F(Export, LasCoordinatesAreWrittenAsTheDecimalsTheyStandFor) {
  TestLas las(2, 70'000);
  las.offset = {500'000, 0, -0.05};
  las.line({1, 7, 0}, {10, 0, 35});
  const auto source = open_file(save("a.las", las.bytes()));
  const Contents original(*source);
  EXPECT_THAT(content_of(write_to("b.csv", *source, 3)).substr(0, 999),
              HasSubstr("\n500000.11,0.07,0.3,"));
  const Contents copy = read_all({write_to("b.ply", *source, 3)});
  EXPECT_EQ(copy.numbers("position", 1)[69'999], 4899.93);
  EXPECT_TRUE(copy.numbers("color", 2) == original.numbers("color", 2));
  EXPECT_TRUE(copy.numbers("return_number") == column(*source, "return_number"));
  EXPECT_THAT(error_of([&] { write_to("c.las", *open_file(folder / "b.ply")); }),
              HasSubstr(".ply or .csv"));
}

}  // namespace
}  // namespace lodestream::formats::test
