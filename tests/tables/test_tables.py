import math
import random

import numpy as np
import pandas
import polars
import pytest

import lampi
from lampi import Node
from lampi.model.model import Model
from lampi.tables import delimited, tabular
from lampi.tables.cases import Cases
from lampi.tables.cells import number, read_argument, read_cell
from lampi.tables.reading import header_of, read_cases, read_in_parts, read_rows

MODEL = Model(
    [
        Node("Pain", ["None", "NA", "severe, lasting", "=é"]),
        Node("Grade", [1, 2]),
        Node("Sick", ["TRUE", "FALSE"]),
        Node("Size", bins=[0, 1, 2], nothing="absent", parents=["Pain", "Grade"], shared=True),
    ]
)
CLEAN = 'file,view,x\na.jpg,lumen,0.5\n"b, c.jpg",wall,\n'
ROWS = [{"file": "a.jpg", "view": "lumen", "x": "0.5"}, {"file": "b, c.jpg", "view": "wall", "x": ""}]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return tmp_path / "a.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "sep=;\nfile;view;x\na.jpg;lumen;0.5\nb, c.jpg;wall;\n",
        "file\tview\tx\t\na.jpg\tlumen\t0.5\t\nb, c.jpg\twall\n",
        'Labels, by ward, May, 2020\n\n FILE , View , x\n\na.jpg , lumen , 0.5\n,,\n "b, c.jpg", wall\n\n',
        ',file,view,x\n0,a.jpg,lumen,0.5\n,file,view,x\n1,"b, c.jpg",wall,,,\n',
    ],
    ids=range(7),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, text):
    assert read_rows(saved(text), ["file", "view", "frame"]) == ROWS


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (CLEAN.replace("0.5", "0,5"), "utf-8", "line 2: it has 4 cells, but the header has 3"),
        (CLEAN.replace('.jpg"', ".jpg"), "utf-8", "line 3: unexpected end"),
        (CLEAN.replace("x", "VIEW"), "utf-8", "two columns are named 'view'"),
        (CLEAN.replace("a.jpg", "é.jpg"), "cp1252", "not UTF-8"),
        (CLEAN, "utf-16-le", "not UTF-8"),
        ("\n", "utf-8", "no header"),
        ("a" * 2**22, "utf-8", "a line may hold at most"),
    ],
    ids=range(7),
)
def test_an_unclear_file_is_refused_with_the_cause(saved, text, encoding, message):
    with pytest.raises(lampi.InputError, match=f"a.csv.*{message}"):
        read_rows(saved(text, encoding), ["file", "view"])


def test_numbers_as_people_write_them():
    spellings = ["0,125", " −1,5e1 ", "1,234.5", "1.234,5", "12.5 %", "1.234", "1,000,000", "1\xa0250,5"]
    assert list(map(number, spellings)) == [0.125, -15, 1234.5, 1234.5, 0.125, 1.234, 1e6, 1250.5]
    assert math.isnan(number("")) and math.isnan(number("N/A"))
    with pytest.raises(lampi.InputError, match=r"may mean 1\.234 or 1234"):
        number("1,234")


def test_cells_are_states_before_they_are_missing(saved):
    text = "pain,Grade,Sick,Size\nNone,2,true,0.5\nNA,1.0,False,absent\n,NA,?,7\nNaN,,,\n,,,\n"
    cases = read_cases(saved(text), MODEL)
    assert {name: codes.tolist() for name, codes in cases.codes.items()} == {
        "Pain": [0, 1, -1, -1, -1],
        "Grade": [1, 0, -1, -1, -1],
        "Sick": [0, 1, -1, -1, -1],
        "Size@Pain": [0, 2, 1, -1, -1],
        "Size@Grade": [0, 2, 1, -1, -1],
    }
    assert np.array_equal(cases.numbers["Size@Pain"], [0.5, np.nan, 7, np.nan, np.nan], equal_nan=True)


@pytest.mark.parametrize("repeats", [1, 50_000])
@pytest.mark.parametrize("stray", [",", "Exported on Monday", "Total,2", "```"])
def test_empty_rows_and_remarks_beside_an_id_column_are_no_cases(saved, repeats, stray):
    cases = read_cases(saved("id,Grade\n" + "1,2\n2,\n" * repeats + f"{stray}\n"), MODEL)
    assert cases.codes["Grade"].tolist() == [1, -1] * repeats


def cases_of(codes):
    states = {name: MODEL.split.nodes[name].states for name in codes}
    return Cases(len(next(iter(codes.values()))), states, codes)


def fresh(column):
    return [value and "".join(list(value)) for value in column]


FORMS = {
    "cases": lambda cases, folder: cases,
    "arrays of objects": lambda cases, folder: dict(cases),
    "arrays of text": lambda cases, folder: {n: np.array([v or "" for v in c]) for n, c in cases.items()},
    "lists": lambda cases, folder: {name: list(column) for name, column in cases.items()},
    "lists of separate objects": lambda cases, folder: {
        n: fresh(v or "" for v in c) for n, c in cases.items()
    },
    "rows": lambda cases, folder: [
        dict(zip(cases, row, strict=True)) for row in zip(*cases.values(), strict=True)
    ],
    "pandas": lambda cases, folder: pandas.DataFrame(dict(cases)),
    "sliced pandas": lambda cases, folder: pandas.DataFrame({n: [None, *c] for n, c in cases.items()})[1:],
    "categories": lambda cases, folder: cases.to_arrow().to_pandas(),
    "polars": lambda cases, folder: polars.DataFrame({name: list(column) for name, column in cases.items()}),
    "polars categories": lambda cases, folder: polars.from_arrow(cases.to_arrow()),
    **{
        name: lambda cases, folder, name=name: cases.save(folder / name) or folder / name
        for name in ("a.csv", "a.tsv", "a.csv.gz", "a.parquet")
    },
}


@pytest.mark.parametrize("count", [20, 20_000])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_cases_gives_the_same_codes(tmp_path, form, count):
    draws = np.random.default_rng(0)
    nodes = MODEL.split.nodes
    codes = {name: draws.integers(-1, len(node.states), count) for name, node in nodes.items()}
    cases = read_cases(FORMS[form](cases_of(codes), tmp_path), MODEL)
    assert cases.count == count
    assert all(np.array_equal(cases.codes[name], codes[name]) for name in nodes)


@pytest.mark.parametrize(
    "states", [[f"long common start {n:b}" for n in range(200)], list(map(str, range(900)))]
)
def test_many_similar_states_are_told_apart(states):
    codes = np.random.default_rng(0).integers(len(states), size=8000)
    column = np.array(states)[codes]
    for form in (column, column.tolist(), polars.Series(column)):
        assert np.array_equal(read_cases({"A": form}, Model([Node("A", states)])).codes["A"], codes)


def test_numbers_name_states_and_never_index_them():
    frame = pandas.DataFrame({"Grade": [2, None, 1], "Sick": [True, False, True], "Size": [-5, np.nan, 1]})
    for form in (frame, frame.convert_dtypes(), frame.convert_dtypes().astype(object)):
        codes = read_cases(form, MODEL).codes
        assert [codes[name].tolist() for name in ("Grade", "Sick", "Size@Pain")] == [
            [1, -1, 0],
            [0, 1, 0],
            [0, -1, 1],
        ]


def test_likelihoods_may_stand_among_states():
    mixed = read_cases({"Grade": ["2", None, [0.2, 0.6], {"1": 3}]}, MODEL)
    assert mixed.likelihoods["Grade"].tolist() == [[1, 1], [1, 1], [0.2, 0.6], [3, 0]]
    assert mixed.codes["Grade"].tolist() == [1, -1, -1, 0]
    array = read_cases({"Grade": np.array([[0.2, 0.6], [np.nan, np.nan]])}, MODEL)
    assert array.likelihoods["Grade"].tolist() == [[0.2, 0.6], [1, 1]]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ({"Sick": ["TRUE", "TRU"]}, "case 2: no state 'TRU' in node 'Sick'; did you mean 'TRUE'"),
        ({"Grade": [0]}, "no state 0"),
        ({"Sick": ["TRUE"], "Graed": [1]}, "no node 'Graed'; did you mean 'Grade'"),
        ({"Other": [1]}, "no column is named after a node"),
        ({"Sick": ["TRUE"], "Grade": [1, 2]}, "differ in length"),
        ({"Sick": "TRUE"}, "a value for each case"),
        ({"Grade": np.array([[1, 1], [0, 0]])}, "case 2: .*not all zero"),
        ({"Size": ["1,234"]}, "node 'Size': '1,234' may mean"),
        (np.zeros((2, 2)), "cases must be"),
    ],
)
def test_bad_cases_are_refused(cases, message):
    with pytest.raises(lampi.InputError, match=message):
        read_cases(cases, MODEL)


def test_a_long_file_comes_in_pieces_with_quoted_and_short_rows_intact(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(delimited, "_BYTES_WORTH_ARROW", 0)
    text = "Grade,note\n" + '1,"two\nlines"\n2,\n' * 1000 + "2\n"
    assert len(list(read_in_parts(saved(text), MODEL))) > 10
    assert read_cases(saved(text), MODEL).codes["Grade"].tolist() == [0, 1] * 1000 + [1]
    with pytest.raises(lampi.UnknownName, match="case 2002: no state '3'"):
        read_cases(saved(text + "3,\n"), MODEL)


def test_a_fault_after_regular_blocks_is_reported_with_its_line(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(delimited, "_BYTES_WORTH_ARROW", 0)
    text = "Title\r\nGrade,note\r\n" + "1,a\r\n" * 999 + '\r\n2,"two\r\nlines"\r\n' + "2,b\r\n" * 999
    with pytest.raises(lampi.InputError, match="line 2004: it has 3 cells"):
        read_cases(saved(text + "1,a,b\r\n"), MODEL)


def test_the_quick_way_through_a_file_agrees_with_the_plain_one(saved, monkeypatch):
    def outcome(path, threshold):
        monkeypatch.setattr(delimited, "_BYTES_WORTH_ARROW", threshold)
        try:
            return [
                {name: [str(cell).strip() for cell in column] for name, column in chunk.items()}
                for chunk in tabular.read_chunks(path, "ab")
            ]
        except lampi.InputError as error:
            return str(error)

    cells = [
        "",
        "1",
        " x ",
        "é",
        "a longer cell",
        '"a,b"',
        '"a""b"',
        '"a\nb"',
        ' "a"',
        '5"',
        '"a"b',
        '"a" ',
        '"',
        "two words",
        "Total",
        "a,b",
        "\n",
    ]
    draws = random.Random(0)
    for _ in range(500):
        names = draws.choice(["a", "a,b", "a,id", "id,a,b"])
        rows = [",".join(draws.choices(cells, k=names.count(",") + 1)) for _ in range(3)]
        path = saved("\n".join([names, *rows]))
        assert outcome(path, 1) == outcome(path, math.inf)


def test_a_long_column_of_measurements(saved):
    sizes = np.random.default_rng(0).uniform(0, 2, 40_000)
    cases = read_cases(saved("Size,Grade\nabsent,1\n" + "".join(f"{size},2\n" for size in sizes)), MODEL)
    assert np.array_equal(cases.numbers["Size@Pain"][1:], sizes)
    assert cases.codes["Size@Pain"].tolist() == [2, *(sizes >= 1)]


def test_the_header_is_found_above_an_index_with_no_names_to_go_by(saved):
    assert read_rows(saved(",A,B\n0,x,y\n")) == [{"A": "x", "B": "y"}]


def test_a_saved_table_plants_no_formula(tmp_path):
    cases_of({"Pain": np.array([3])}).save(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text("utf-8").splitlines() == ['"Pain"', '"\'=é"']


@pytest.mark.parametrize("repeats", [1, 150_000])
@pytest.mark.parametrize(
    ("header", "whole", "short"),
    [("Grade", "2", ""), ("id,Grade", "7,2", "8"), ("by,Grade", "Al,2", "Jo Li")],
)
def test_a_short_row_is_a_case_so_later_cases_keep_their_numbers(saved, repeats, header, whole, short):
    cases = read_cases(saved(f"{header}\n{short}\n" + f"{whole}\n" * repeats), MODEL)
    assert cases.codes["Grade"].tolist() == [-1] + [1] * repeats


@pytest.mark.parametrize("repeats", [1, 150_000])
def test_text_after_a_closing_quotation_mark_is_refused_at_any_size(saved, repeats):
    with pytest.raises(lampi.InputError, match="line 2: ',' expected"):
        read_cases(saved('Grade,note\n1,"a"b\n' + "1,ab\n" * repeats), MODEL)


def test_a_workbook_of_cases_is_as_its_csv_twin(tmp_path):
    frame = pandas.DataFrame(
        {"Grade": [2, None, 1], "Sick": [True, None, False], "Size (cm)": [0.5, None, 1]}
    )
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.to_csv(tmp_path / "a.csv", index=False)
    cases = read_cases(tmp_path / "a.xlsx", MODEL)
    assert cases == read_cases(tmp_path / "a.csv", MODEL)
    assert cases.codes["Size@Pain"].tolist() == [0, -1, 1]
    (tmp_path / "a.csv").replace(tmp_path / "a.xlsx")
    with pytest.raises(lampi.InputError, match=r"not an \.xlsx workbook"):
        read_cases(tmp_path / "a.xlsx", MODEL)


def test_a_decimal_comma_in_an_argument_is_never_a_likelihood():
    assert read_argument(Node("Volts", bins=[0, 1, 2, 3]), "0,5") == 0.5
    with pytest.raises(lampi.InputError, match="may be a number or a likelihood"):
        read_argument(Node("Volts", bins=[0, 1, 2]), "0,5")


@pytest.mark.parametrize("odd", ["", " NA", "n/a", " 1e-3 ", "inf", "0,5", "12%", "absent", "2", "1_0"])
def test_a_long_column_of_numbers_is_read_as_its_cells_are_one_by_one(saved, odd):
    nodes = [Node("Size", bins=[0, 0.5, 1], nothing="absent"), Node("Step", [2, 3], bins=[0, 0.5, 1])]
    cells = [*map(repr, np.random.default_rng(0).random(6000).tolist()), odd]
    path = saved("Size;Step;note\n" + "".join(f"{cell};{cell.replace('absent', '')};x\n" for cell in cells))
    cases = read_cases(path, Model(nodes))
    for node, column in zip(nodes, [cells, [cell.replace("absent", "") for cell in cells]], strict=True):
        expected = Cases.of_column(node, [read_cell(node, cell) for cell in column]).binned({node.name: node})
        np.testing.assert_array_equal(cases.numbers[node.name], expected.numbers[node.name])
        np.testing.assert_array_equal(cases.codes[node.name], expected.codes[node.name])


def test_the_header_of_a_file_is_found_without_its_rows(saved, tmp_path):
    assert header_of(saved("Title\ngrade,note\n1,a,one too many\n"), MODEL) == ["Grade", "note"]
    pandas.DataFrame({"grade": [1] * 60, "note": "=1+1"}).to_excel(tmp_path / "a.xlsx", index=False)
    assert header_of(tmp_path / "a.xlsx", MODEL) == ["Grade", "note"]
