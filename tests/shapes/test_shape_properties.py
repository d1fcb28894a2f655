"""What holds for any list of shapes: how it was saved changes nothing, and no text ends in a traceback."""

import re

from hypothesis import given
from hypothesis import strategies as st
from properties import seeded

from tilecast.common.diagnostics import InputError
from tilecast.tools.shapes.problem import MAX_SIZE, Problem

sizes = st.integers(1, 20000) | st.integers(1, MAX_SIZE)
rows = st.fixed_dictionaries(
    {
        **dict.fromkeys("mnk", sizes),
        "dtype": st.sampled_from(["bf16", "fp16", "e4m3_e4m3_bf16", "fp16i4"]),
        "layout": st.sampled_from(["rcr", "ccr", "rcc"]),
        "batch": st.integers(1, 9),
        "remark": st.sampled_from(["first", "7", "x"]),
    }
)
LISTS = [
    'name,m,n,k,dtype,layout,batch\n"q, k",16,4096,512,bf16,rcr,1\nout,"4,096",64,1e0,fp16,rrr,2\n',
    "m;n;k;transA;transB;a_type;b_type;c_type\n64;32;16;T;N;f16_r;f16_r;f16_r\n",
    "Validator,PT_VERSION,2.6.0\nGemmTunableOp_Half_TN,tn_6144_64_4096,Default,0.02\n",
    "hipblaslt-bench --api_method c -m 64 -n 32 -k 16 --transA T --transB N --batch_count 2 "
    "--a_type bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r\n",
]
pieces = st.text(max_size=3) | st.sampled_from(
    [
        *"\0\t\n\r \"',-.;=\\_{|²٣\x1b",
        "0",
        "-1",
        "9" * 5000,
        "1e99",
        "nan",
        "int4",
        "fp32",
        "fp8",
        "--",
        *LISTS,
    ]
)


def check_problems_or_error(read, contents, *arguments):
    try:
        reading = read(contents, *arguments)
    except InputError as error:
        said = str(error)
        assert "list.txt" in said or "--tokens" in said
    else:
        said = reading.stderr
        assert reading.problems
    assert not re.search(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", said)


@seeded
@given(st.lists(rows, min_size=1, max_size=4), st.data())
def test_a_table_reads_the_same_however_it_was_saved(read, table, data):
    def one_of(*choices):
        return data.draw(st.sampled_from(choices))

    columns = data.draw(st.permutations(list(table[0])))
    separator, line_end = one_of(",", ", ", ";", "\t", "|", " | ", " "), one_of("\n", "\r\n", "\r")
    cell = one_of("{}", '"{}"')
    header = [one_of(str.lower, str.upper, str.title)(column) for column in columns]
    case = one_of(str.lower, str.upper)
    lines = [header, *([case(str(row[column])) for column in columns] for row in table)]
    text = line_end.join(separator.join(map(cell.format, line)) for line in lines) + one_of("", line_end)
    reading = read(text.encode(one_of("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")))

    expected = [
        Problem(*(row[key] for key in ("m", "n", "k", "dtype", "layout")), batch=row["batch"])
        for row in table
    ]
    assert reading.problems == list(dict.fromkeys(map(str, expected)))
    assert not reading.skipped


@seeded
@given(st.sampled_from(LISTS), st.data())
def test_a_damaged_list_gives_problems_or_an_error(read, text, data):
    tokens = re.split(r"([ ,;_\n])", text)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(tokens) - 1))
        tokens[at] = data.draw(pieces) + data.draw(st.sampled_from(["", tokens[at]]))
    check_problems_or_error(read, "".join(tokens), "--dtype=bf16")


@seeded
@given(st.binary())
def test_noise_gives_problems_or_an_error(read, contents):
    check_problems_or_error(read, contents, "--dtype=bf16")


def test_the_lists_that_are_damaged_start_out_legal(read):
    assert [len(read(text).problems) for text in LISTS] == [2, 1, 1, 1]
