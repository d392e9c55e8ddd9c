"""Tracks of cells that divide, in the tables that tracking programs write."""

import numpy as np
import pytest
from line_files import exported, pairs
from scenes import layer_of, picture, write_npy

# Track, its parent, time and x. Track 1 divides into 2 and 3, and 3 into 4 and the single row of 5.
ROWS = [(1, 0, 0, 50), (1, 0, 1, 51), (2, 1, 2, 41), (2, 1, 3, 40), (3, 1, 2, 60), (3, 1, 3, 62)]
ROWS += [(4, 3, 4, 58), (4, 3, 5, 57), (5, 3, 4, 67), (6, 0, 3, 90), (6, 0, 4, 91)]
SEGMENTS = [(41, 40), (50, 51), (51, 41), (51, 60), (58, 57), (60, 62)]
SEGMENTS += [(62, 58), (62, 67), (90, 91)]


def table(cli, header, rows):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    (cli.folder / "a.csv").write_text("\n".join(lines))
    return "a.csv"


def family(cli, name=str, none="", more=()):
    rows = [(name(id), name(of) if of else none, t, x, 0) for id, of, t, x in [*ROWS, *more]]
    return table(cli, "cell,mother,t,x,y", rows[::-1])


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("name", "none"),
    [
        (str, "0"),
        (lambda id: id - 1, "-1"),
        (float, "root"),
        ("AB{}".format, ""),
    ],
)
def test_a_track_starts_from_the_end_of_its_parent(cli, name, none):
    assert pairs(*exported(cli, family(cli, name, none), "--tracks", "cell,mother")) == SEGMENTS


def test_ids_may_be_too_long_for_a_double(cli):
    path = family(cli, lambda id: 2**60 + id)
    assert layer_of(cli, path, "--tracks", "cell,mother")["count"] == len(SEGMENTS)


def test_a_lineage_has_one_colour(cli):
    view = ("--tracks", "1,2", "--axes", "x,y", "--line-width", 5)
    image = picture(cli, family(cli), *view)
    row = image[image.shape[0] // 2]
    assert len(np.unique(row[row.max(axis=1) == 255], axis=0)) == 2


def test_0_is_no_parent_unless_the_table_says_none_in_another_way(cli):
    path = family(cli, none="0", more=[(0, 0, 0, 10), (0, 0, 1, 11)])
    assert pairs(*exported(cli, path, "--tracks", "cell,mother")) == [(10, 11), *SEGMENTS]


def test_a_bud_starts_from_where_its_parent_was_and_may_name_it_only_once(cli):
    rows = [(1, 0, t, t, 0) for t in range(3)] + [(2, 1, 2, 10, 0), (2, 0, 3, 11, 0)]
    back = exported(cli, table(cli, "id,of,t,x,y", rows), "--tracks", "id,of")
    assert pairs(*back) == [(0, 1), (1, 2), (1, 10), (10, 11)]


@pytest.mark.parametrize("timed", [True, False])
def test_each_row_may_name_the_one_before_it_in_a_table_of_any_length(cli, timed):
    ids = np.random.default_rng(0).permutation(60_000)
    columns = {"id": ids, "parent": ids // 2 - (ids == 0)}
    if timed:
        columns["t"] = np.frexp(ids)[1]
    write_npy(cli.folder / "a.npy", np.column_stack([ids, ids % 7, ids % 5]), **columns)
    back = exported(cli, "a.npy", "--tracks", "id,parent", "--memory", "16MiB")
    assert sorted(map(sorted, pairs(*back))) == [[id // 2, id] for id in range(1, len(ids))]


def test_more_tracks_than_fit_are_refused_with_the_memory_that_they_need(cli):
    ids = np.arange(120_000)
    write_npy(cli.folder / "a.npy", np.zeros((len(ids), 3)), id=ids, parent=ids - 1)
    tight = ("--tracks", "id,parent", "--memory", "16MiB")
    assert "120000 tracks takes" in cli("info", "a.npy", *tight, status=1).stderr


def test_a_parent_that_is_missing_or_comes_later_is_warned_of(cli):
    path = family(cli, more=[(7, 99, 3, 20), (8, 4, 0, 30)])
    info = cli("info", path, "--tracks", "cell,mother", "--json")
    assert "2 tracks start on their own" in info.stderr
    assert info.json()["layers"][0]["count"] == len(SEGMENTS)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("rows", "tracks", "cause"),
    [
        ([(1, 2), (2, 3), (3, 1)], "id,of", "their own ancestors"),
        ([(1, 2), (1, 3)], "id,of", "id 1 has two parents, 2 and 3"),
        ([(1, 2), (1, 2)], "id,parent", 'no column "parent"'),
        ([(1, ""), (2, "")], "of", "column of is empty"),
    ],
)
def test_parents_that_make_no_tree_are_refused(cli, rows, tracks, cause):
    path = table(cli, "id,of,x,y", [(*row, 1, 2) for row in rows])
    assert cause in cli("info", path, "--tracks", tracks, status=1).stderr


def test_a_scene_file_names_both_columns_in_a_list(cli):
    layer = f'{{"source": "{family(cli)}", "tracks": ["cell", 2]}}'
    (cli.folder / "a.json").write_text(f'{{"layers": [{layer}]}}')
    assert layer_of(cli, "a.json")["count"] == len(SEGMENTS)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("header", "row", "tracks"),
    [
        (
            "LABEL,TRACK_ID,POSITION_X,POSITION_Y,POSITION_T\nLabel,Track ID,X,Y,T\n"
            "Label,Track ID,X,Y,T\n,,(micron),(micron),(sec)",
            "ID{x},{id},{x},0,{t}",
            "TRACK_ID",
        ),
        (
            " \nPosition\n ===== \nPosition X,Position Y,Unit,Time,TrackID,",
            "{x},0,um,{t},100000000{id},",
            "TrackID",
        ),
        (
            '"Label","Spot frame","Spot position","Spot position","Spot track ID"\n'
            '"","","X","Y",""\n"","","(um)","(um)",""',
            '"{x}","{t}","{x}","0","{id}"',
            "Spot track ID",
        ),
    ],
    ids=["TrackMate", "Imaris", "Mastodon"],
)
def test_a_track_that_is_a_whole_lineage_branches(cli, header, row, tracks):
    path = table(cli, header, [[row.format(id=id // 6, t=t, x=x)] for id, _, t, x in ROWS])
    assert pairs(*exported(cli, path, "--tracks", tracks)) == SEGMENTS
    view = ("--slice", "time=2", "--axes", "x,y", "--size", "32x32", "-o", "-")
    assert "1 tracks have several rows" in cli("render", path, "--tracks", tracks, *view).stderr


def test_many_branches_keep_apart_and_bridge_a_missed_step(cli):
    rng = np.random.default_rng(0)
    grid = np.indices((9, 9, 9)).reshape(3, -1).T
    cell, t = np.indices((len(grid), 6)).reshape(2, -1)
    seen = (t != 3) | (cell % 5 != 0)
    points = grid[cell] + rng.uniform(-0.1, 0.1, (len(t), 3))
    write_npy(cli.folder / "a.npy", points[seen], cell=cell[seen], t=t[seen], id=0 * t[seen])
    ends = np.array(pairs(*exported(cli, "a.npy", "--tracks", "id"), "cell"))
    assert len(ends) == seen.sum() - len(grid)
    assert np.array_equal(ends[:, 0], ends[:, 1])


def test_a_path_with_a_coarse_clock_does_not_branch(cli):
    path = table(cli, "id,t,x,y", [(1, x // 4, x, 0) for x in range(12)])
    assert pairs(*exported(cli, path, "--tracks", "id")) == [(x, x + 1) for x in range(11)]


def test_a_note_above_the_header_is_not_taken_for_a_part_of_it(cli):
    path = table(cli, "Time,noon,\n,x,y", [(0, 1, 2), (1, 3, 4)])
    assert layer_of(cli, path)["attributes"] == ["column_1"]
