"""tilecast_bench: its command line, the files that it reads, and those that it writes."""

import math
import re

import pytest

COLUMNS = "group,m,n,k,dtype,layout,instance,us,peer_us,peer_best_us,ratio,error"


def shapes_of(rows):
    return [(row["group"], f"{row['m']}x{row['n']}x{row['k']}") for row in rows]


@pytest.mark.parametrize(("dtype", "layout", "roundoff"), [("bf16", "rcr", 2**-8), ("fp16", "crc", 2**-11)])
def test_a_row_for_each_shape(measure, dtype, layout, roundoff):
    rows, output = measure(
        "--shape", "64x72x80", "--shape", "33X129X65", "--dtype", dtype, "--layout", layout
    )
    assert ",".join(rows[0]) == COLUMNS
    assert shapes_of(rows) == [("", "64x72x80"), ("", "33x129x65")]
    for row in rows:
        assert (row["dtype"], row["layout"]) == (dtype, layout)
        assert dtype in row["instance"]
        assert float(row["us"]) > 0
        assert roundoff / 4 < float(row["error"]) < roundoff
        if "Peer: none" in output:
            assert row["peer_us"] == row["peer_best_us"] == row["ratio"] == ""
        else:
            assert float(row["ratio"]) == pytest.approx(float(row["peer_us"]) / float(row["us"]), rel=1e-2)
            assert float(row["peer_best_us"]) <= float(row["peer_us"])


def test_the_search_for_the_peers_best_can_be_skipped(measure):
    (row,), output = measure("--shape", "64x64x64", "--skip-peer-best")
    assert row["peer_best_us"] == ""
    assert (row["peer_us"] == "") == ("Peer: none" in output)


def test_groups_are_filtered_and_summed_up(measure, tmp_path):
    (tmp_path / "in.csv").write_text("group,m,n,k\na,128,128,256\nb,8,8,8\nc,9,9,9\na,128,256,512\n")
    rows, output = measure("--shapes", "in.csv", "--group", "a,c")
    assert shapes_of(rows) == [("a", "128x128x256"), ("c", "9x9x9"), ("a", "128x256x512")]

    first, _, second = (2e-6 * math.prod(int(row[side]) for side in "mnk") / float(row["us"]) for row in rows)
    count, mean = re.search(
        r"^a +(\d+) +([\d.]+) ", output.split("Geometric means")[1], re.MULTILINE
    ).groups()
    assert count == "2"
    last_digit = 10 ** -len(mean.partition(".")[2])
    assert float(mean) == pytest.approx(math.sqrt(first * second), rel=1e-2, abs=last_digit)


def test_all_ranks_every_instance_with_every_split(measure, table):
    rows, output = measure("--shape", "40x48x1536", "--all", "--split-k", "0,1,3")
    assert ",".join(rows[0]) == COLUMNS + ",split_k,chosen"
    times = [float(row["us"]) for row in rows]
    assert times == sorted(times)

    candidates = [(row["instance"], row["split_k"]) for row in rows]
    targets = {row["target"] for row in table if any(row["instance"] == name for name, _ in candidates)}
    able = [row for row in table if row["prec"] == "bf16" and row["layout"] in ("rcr", "any")]
    names = [row["instance"] for row in able if row["target"] in targets]
    assert {(name, split) for name in names for split in "13"} <= set(candidates)

    (chosen,) = (row for row in rows if row["chosen"] == "1")
    assert f"{chosen['instance']} *\n" in output
    assert measure("--shape", "40x48x1536")[0][0]["instance"] == chosen["instance"]


def test_an_instance_and_a_split_can_be_demanded(measure):
    fallback = measure("--shape", "8x8x8")[0][0]["instance"].split("_bf16")[0] + "_bf16_fallback"
    _, output = measure(
        "--shape", "40x48x512", "--instance", fallback, "--split-k", 3, "--schedule", "persistent"
    )
    assert f" 3 {fallback}\n" in output


def test_every_type_of_the_library_is_verified(measure, unscaled):
    target = measure("--shape", "8x8x8")[0][0]["instance"].split("_bf16")[0]
    for dtype in {row["prec"] for row in unscaled if row["target"] == target}:
        rows, output = measure(
            "--shape", "32x48x256", "--shape", "5x7x33", "--dtype", dtype, "--scales", "none"
        )
        assert [row["dtype"] for row in rows] == [dtype, dtype]
        assert all(float(row["error"]) < 2**-8 for row in rows)
        lacks_a_peer = "Peer: none" not in output and any(row["peer_us"] == "" for row in rows)
        assert ("The peer has no kernel" in output) == lacks_a_peer


@pytest.mark.parametrize("layout", ["rcr", "rrr"])
def test_b_can_be_preshuffled(measure, layout):
    shapes = ("--shape", "33x129x65", "--shape", "16x128x256", "--layout", layout)
    rows, output = measure(*shapes, "--preshuffle")
    assert "our B preshuffled" in output
    for row, plain in zip(rows, measure(*shapes)[0]):
        assert "preshuffle" in row["instance"]
        assert "preshuffle" not in plain["instance"]
        assert float(row["error"]) == pytest.approx(float(plain["error"]), rel=0.05)


def test_all_ranks_every_instance_for_a_preshuffled_b(measure):
    rows, _ = measure("--shape", "40x48x512", "--preshuffle", "--all", "--split-k", "1,2")
    names = {row["instance"] for row in rows}
    assert all("preshuffle" in name for name in names)
    assert {name.endswith("fallback") for name in names} == {False, True}
    assert {(name, split) for name in names for split in "12"} <= {
        (row["instance"], row["split_k"]) for row in rows
    }
    assert [row["chosen"] for row in rows].count("1") == 1


@pytest.mark.usefixtures("emulated")
@pytest.mark.parametrize("flags", [[], ["--preshuffle"]])
def test_host_cost(bench, flags):
    result = bench("--host-cost", "--shape", "64x64x64", *flags)
    assert result.returncode == 0, result.stderr
    shape, ours, empty, _peer, first, *_ = result.stdout.splitlines()[-1].split()
    assert shape == "64x64x64"
    assert min(float(ours), float(empty), float(first)) > 0


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffgroup,m,n,k\r\nx y,8,16,24\r\n",
        "group,m,n,k\rx y,8,16,24",
        "K, N, M, Group, note\n24, 16, 8, x y, slow\n",
        'sep=;\n"group";"m";"n";"k"\n"x y";"8";"16,0";"24"\n;;;\n',
        "Shapes of the model\n\n# a comment\n\tgroup\tm\tn\tk\n0\tx y\t8.0\t16.0\t24.0\n",
    ],
)
def test_shapes_are_read_as_people_save_them(measure, tmp_path, text):
    (tmp_path / "in.csv").write_bytes(text.encode())
    assert shapes_of(measure("--shapes", "in.csv")[0]) == [("x y", "8x16x24")]


@pytest.mark.usefixtures("emulated")
@pytest.mark.parametrize(
    "total", ["Total,,17,17,17", ",TOTAL:,17,17,17", "Grand Total,,17,17,17", ",a Total,,,", ",,Sum,17,17"]
)
def test_a_total_is_no_shape(bench, tmp_path, total):
    (tmp_path / "in.csv").write_text(f"layer,group,m,n,k\nq,a,8,8,8\ntotal_proj,a,9,9,9\n{total}\n")
    result = bench("--shapes", "in.csv")
    assert result.returncode == 0, result.stderr
    assert re.findall(r" (\d+x\d+x\d+) ", result.stdout) == ["8x8x8", "9x9x9"]
    assert "in.csv:4: note: this row is taken for a total" in result.stderr


def test_a_group_with_commas_and_quotes_survives(measure, tmp_path):
    (tmp_path / "in.csv").write_text('m,n,k,group\n8,8,8,"q, ""k"""\n')
    assert shapes_of(measure("--shapes", "in.csv")[0]) == [('q, "k"', "8x8x8")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "in.csv has no header"),
        (b"8,8,8\n", "in.csv has no header"),
        (b"m,n,k\n", "in.csv has no shapes"),
        (b"m,n,k,M\n1,2,3,4\n", "in.csv:1: two columns are named m"),
        (b"m,n,k\n8,8,8\n\n8,-8,8\n", "in.csv:4: n is '-8'"),
        (b"m,n,k\n8,8\n", "in.csv:2: k is ''"),
        (b"m;n;k\n4.000;8;8\n", "in.csv:2: m is '4.000'"),
        (b"m,n,k\n4,096,8,8\n", "in.csv:2: the row has 4 fields"),
        (b'm,n,k,group\n8,8,8,"a\n9,9,9,b\n', "in.csv:2: a quote is never closed"),
        ("m,n,k\n8,8,8\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(bench, tmp_path, content, message):
    (tmp_path / "in.csv").write_bytes(content)
    result = bench("--shapes", "in.csv")
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--shape"),
        ("--shapes missing.csv", "missing.csv"),
        ("--shapes in.csv --group other", "--group other"),
        ("--shape 8x8", "MxNxK"),
        ("--shape 8x0x8", "n is '0'"),
        ("--shape 8x8x8 --group a", "--group"),
        ("--shape 8x8x8 --dtype fp64", "no fp64 kernels"),
        ("--shape 8x8x8 --layout nt", "--layout"),
        ("--shape 8x8x8 --rounds 0", "--rounds"),
        ("--shape 8x8x8 --split-k 1,2", "--all"),
        ("--shape 8x8x8 --instance a,b", "--all"),
        ("--shape 8x8x8 --instance no_such", "no_such"),
        ("--shape 8x8x8 --csv missing/out.csv", "missing/out.csv"),
        ("--host-cost --all", "--host-cost"),
    ],
)
def test_a_bad_flag_is_named(bench, tmp_path, flags, message):
    (tmp_path / "in.csv").write_text("group,m,n,k\na,8,8,8\n")
    result = bench(*flags.split())
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.usefixtures("emulated")
def test_a_shape_too_large_for_memory_is_named(bench):
    result = bench("--shape", "8x8x8", "--shape", "1000000x8x1000000")
    assert result.returncode == 1
    assert "1000000x8x1000000" in result.stderr
