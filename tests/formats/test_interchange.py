"""Other tools' formats, against files typed from their specifications and against pyAgrum."""

import gzip
import itertools
import random
import re
import subprocess
import sys

import numpy as np
import pyagrum
import pytest

import lampi
from lampi import Node
from lampi.formats import files
from lampi.formats.files import read_evidence, read_model, write_evidence, write_model
from lampi.model.model import Model

# P(C | A, B), where A has two states and B three.
TABLE = np.array([[[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]], [[0.4, 0.6], [0.55, 0.45], [0.65, 0.35]]])
FLAT = "0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.55 0.45 0.65 0.35"
BIF_START = """// from the specification
Free text about the network may stand here.
network "Two parents" { property url = http://example.invalid/{a} (b); property "a; b"; }
variable A { type discrete [ 2 ] { Asy/Patch, <5 }; property position = (7, 8); }
variable "B" { /* three states */ type discrete[3] { "p" "q r" "s" }; }
variable C { type discrete [2] {property,table}; }
probability ( A ) { table 0.5, .5; }
probability ( "B" ) { default 2e-1 0.3 0.5 ; }
"""
TYPED = {
    "rows.bif": BIF_START
    + """probability (C | A, B) { (<5, s) 0.65, 0.35; (Asy/Patch,p) 0.1 0.9;  // in any order
        ( <5 "q r" ) 0.55, 0.45; default 0.4, 0.6; (Asy/Patch, s) 0.3, 0.7; (Asy/Patch, "q r") 0.2, 0.8; }""",
    "table.bif": BIF_START + "probability (C A B) { table .1 .2 .3 .4 .55 .65  .9 .8 .7 .6 .45 .35; }",
    "a.xmlbif": f"""<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> <!ATTLIST VARIABLE TYPE (nature|decision) "nature"> ]>
<BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
<VARIABLE><NAME>A</NAME><OUTCOME>a</OUTCOME><OUTCOME>b</OUTCOME></VARIABLE>
<VARIABLE><NAME>B</NAME><OUTCOME>p</OUTCOME><OUTCOME>q</OUTCOME><OUTCOME>r</OUTCOME></VARIABLE>
<VARIABLE><NAME>C</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.5<!-- 7 -->0.5</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><TABLE>0.2 0.3 0.5</TABLE></DEFINITION>
<DEFINITION><FOR>C</FOR><GIVEN>A</GIVEN><GIVEN>B</GIVEN><TABLE><!-- rows -->{FLAT}</TABLE></DEFINITION>
</NETWORK></BIF>""",
    "a.net": """class Two { inputs = (); % a "comment
node A { label = "50% {of}; \\"it\\""; states = ("a" "b"); }
discrete node B { states = ("" "" ""); subtype = interval; state_values = (0 1 2 infinity); }
node C { states = ("x" "y"); }
potential (A) { }
potential (B |) { data = (2 3 5); }
potential (C | A B) { data = (((1 9) (2 8) (3 7))  % weights need not sum to 1
                              ((4 6) (55 45) (65 35))); experience = ((1 1 1) (1 1 1)); } }""",
    "a.xdsl": f"""<?xml version="1.0" encoding="ISO-8859-1"?><smile version="1.0" id="n"><nodes>
<cpt id="A"><state id="a"/><state id="b"/><probabilities>0.5 0.5</probabilities></cpt><!-- B -->
<cpt id="B"><state id="p"/><state id="q"/><state id="r"/><probabilities>0.2 0.3 0.5</probabilities></cpt>
<cpt id="C"><state id="x"/><state id="y"/><parents>A B</parents><probabilities>{FLAT}</probabilities></cpt>
<deterministic id="D"><state id="u"/><state id="v"/><parents>A B</parents>
<resultingstates>u v v u u v</resultingstates></deterministic>
<noisymax id="N"><state id="high"/><state id="mid"/><state id="off"/><parents>A B</parents>
<strengths>0 1 2 0 1</strengths>
<parameters>0.5 0.3 0.2  0 0 1  0.1 0.6 0.3  0.2 0.1 0.7  0 0 1  0.01 0.04 0.95</parameters></noisymax>
</nodes></smile>""",
    "a.uai": f"BAYES\n3\n2 3 2\n3\n3 0 1 2\n1 0\n1 1\n\n12\n{FLAT}\n2\n0.5 0.5\n3\n0.2 0.3 0.5\n",
}
SUFFIXES = ("toml", "bif", "bif.gz", "xmlbif", "net", "xdsl", "uai")


@pytest.fixture
def read(tmp_path):
    def from_text(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return read_model(tmp_path / name)

    return from_text


def two_parents():
    roots = [
        Node("A", ["High", "Low"], table=[0.25, 0.75]),
        Node("B", ["p", "q", "r"], table=[0.2, 0.3, 0.5]),
    ]
    return Model([Node("C", ["x", "y"], ["A", "B"], TABLE), *roots])


def assert_same(model, other):
    assert model.nodes.keys() == other.nodes.keys()
    for name, node in model.nodes.items():
        assert (node.states, node.parents) == (other.nodes[name].states, other.nodes[name].parents)
        assert np.allclose(node.table, other.nodes[name].table, rtol=1e-14, atol=0)


def assert_same_as_pyagrum(model, path):
    theirs = pyagrum.loadBN(str(path))
    assert set(theirs.names()) == set(model.nodes)
    for name, node in model.nodes.items():
        assert tuple(theirs.variable(name).labels()) == node.states
        table = theirs.cpt(name).reorganize([name, *node.parents[::-1]]).toarray()
        assert np.allclose(table / table.sum(axis=-1, keepdims=True), node.table, atol=1e-6)


@pytest.mark.parametrize("name", TYPED)
def test_axes_follow_each_specification(read, name):
    a, b, c, *_ = read(name, TYPED[name]).nodes.values()
    assert c.parents == (a.name, b.name)
    assert c.table == pytest.approx(TABLE)
    assert [*a.table, *b.table] == pytest.approx([0.5, 0.5, 0.2, 0.3, 0.5])


def test_names_and_labels_are_read_as_written(read):
    bif, net = read("a.bif", TYPED["rows.bif"]), read("a.net", TYPED["a.net"])
    assert [node.states for node in bif.nodes.values()] == [
        ("Asy/Patch", "<5"),
        ("p", "q r", "s"),
        ("property", "table"),
    ]
    assert (bif.name, net.name, net.nodes["A"].description) == ("Two parents", "Two", '50% {of}; "it"')
    assert net.nodes["B"].states == ("0..1", "1..2", "2..infinity")


def test_deterministic_and_noisy_max_nodes(read):
    nodes = read("a.xdsl", TYPED["a.xdsl"]).nodes
    assert nodes["D"].table.argmax(axis=-1).tolist() == [[0, 1, 1], [0, 0, 1]]
    by_a = [[0.5, 0.3, 0.2], [0, 0, 1]]
    by_b = {2: [0.1, 0.6, 0.3], 0: [0.2, 0.1, 0.7], 1: [0, 0, 1]}
    expected = np.zeros((2, 3, 3))
    for a, b, from_a, from_b, leak in itertools.product(range(2), *[range(3)] * 4):
        expected[a, b, min(from_a, from_b, leak)] += (
            by_a[a][from_a] * by_b[b][from_b] * [0.01, 0.04, 0.95][leak]
        )
    assert nodes["N"].table == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["BAYES", "MARKOV"])
def test_uai_functions_that_are_not_conditional_tables_keep_their_product(read, kind):
    sizes, scopes = [2, 3, 2, 1, 3], [(0,), (0, 1), (1, 2), (2, 4, 3), (0, 4)]
    draws = np.random.default_rng(1)
    tables = [draws.integers(0, 4, [sizes[each] for each in scope]) * 1e-100 for scope in scopes]
    words = [kind, 5, *sizes, 5, *(n for scope in scopes for n in (len(scope), *scope))]
    words += [n for table in tables for n in (table.size, *table.ravel())]
    nodes = read("a.uai", " ".join(map(str, words))).nodes.values()
    product = np.einsum(
        *(x for table, scope in zip(tables, scopes, strict=True) for x in (table * 1e100, scope)), range(5)
    )
    joint = np.einsum(
        *(x for node in nodes for x in (node.table, list(map(int, (*node.parents, node.name))))), range(5)
    )
    assert joint == pytest.approx(product / product.sum())


def test_a_uai_variable_in_no_function_is_uniform(read):
    assert read("a.uai", "MARKOV 2 2 3 1 1 0 2 1 3").nodes["1"].table == pytest.approx([1 / 3] * 3)


def test_reading_conditional_tables_does_not_load_numba(tmp_path):
    paths = [tmp_path / f"a.{suffix}" for suffix in ("toml", "bif", "xmlbif", "net", "xdsl", "uai")]
    for path in paths:
        write_model(two_parents(), path)
    script = "import sys, lampi.formats.files as f; [*map(f.read_model, sys.argv[1:])]; print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", script, *paths], text=True).split()


@pytest.mark.parametrize(
    ("text", "cases"),
    [
        ("2 0 1 2 2", [{"C": "y", "B": "r"}]),
        ("2\n0 1\n2 2\n", [{"C": "y", "B": "r"}]),
        ("1\n1 0\n", [{"A": "High"}]),
        ("1\n1 1 0\n", [{"A": "High"}]),
        ("2\n1 0 1\n0\n", [{"C": "y"}, {}]),
        ("0", [{}]),
    ],
)
def test_uai_evidence_with_and_without_a_count_of_cases(tmp_path, text, cases):
    (tmp_path / "a.evid").write_text(text)
    assert read_evidence(tmp_path / "a.evid", two_parents()) == cases
    write_evidence(cases[0], two_parents(), tmp_path / "b.evid")
    assert read_evidence(tmp_path / "b.evid", two_parents()) == cases[:1]


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])  # it swaps the parents' axes of XDSL and UAI
def test_pyagrum_reads_what_we_write(tmp_path, suffix):
    write_model(two_parents(), tmp_path / f"a.{suffix}")
    assert_same_as_pyagrum(two_parents(), tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net", "xdsl"])
def test_we_read_what_pyagrum_writes(tmp_path, suffix):
    pyagrum.saveBN(pyagrum.fastBN("A{a|b}->C{x|y}<-B{p|q|r};A->B"), str(tmp_path / f"a.{suffix}"))
    assert_same_as_pyagrum(read_model(tmp_path / f"a.{suffix}"), tmp_path / f"a.{suffix}")


def test_uai_is_written_by_its_specification_and_names_are_not_applied_to_another_file(tmp_path):
    write_model(two_parents(), tmp_path / "a.uai")
    expected = f"BAYES 3 2 2 3 3  3 1 2 0  1 1  1 2  12 {FLAT}  2 0.25 0.75  3 0.2 0.3 0.5"
    assert (tmp_path / "a.uai").read_text().split() == expected.split()
    (tmp_path / "a.uai").write_text(TYPED["a.uai"])
    assert list(read_model(tmp_path / "a.uai").nodes) == ["0", "1", "2"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_odd_names_and_shared_leaves_survive(tmp_path, suffix):
    odd = ["a b", "a_b", "a,b", "(a) [b] {c}", "é;|%", "<&>", "1", "//a /* b", "property", "a\\n", "😀"]
    roots = [Node(name, odd, table=np.arange(1, 12) / 66) for name in odd]
    model = Model(
        [*roots, Node("Size", ["s"], table={name: np.ones((11, 1)) for name in odd[:2]})], 'a "title"'
    )
    write_model(model, tmp_path / f"a.{suffix}")
    assert_same(model.split, read_model(tmp_path / f"a.{suffix}").split)


@pytest.mark.parametrize(("suffix", "name"), [("bif", 'say "a"'), ("xmlbif", "a\x01"), ("net", "a\rb")])
def test_a_name_that_cannot_be_held_is_named_and_the_old_file_kept(tmp_path, suffix, name):
    (tmp_path / f"a.{suffix}").write_text("old")
    with pytest.raises(lampi.InputError, match=re.escape(repr(name))):
        write_model(Model([Node("A", [name])]), tmp_path / f"a.{suffix}")
    assert (tmp_path / f"a.{suffix}").read_text() == "old"


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("rows.bif", "default 0.4, 0.6;", "", r"line 9: node 'C': it has no probabilities for \(<5, p\)"),
        ("rows.bif", "(<5, s)", "(<5, t)", "no state 't' in its parent 'B'"),
        ("rows.bif", "0.65, 0.35;", "0.65;", "needs 2 entries"),
        ("rows.bif", "0.65, 0.35;", "0.65, 0.35", "node 'C': expected"),
        ("rows.bif", "0.65, 0.35;", "0.65, O.35;", "expected a number, got 'O.35'"),
        ("rows.bif", "probability ( A )", "probabilty ( A )", "node 'A' has no table"),
        ("rows.bif", "discrete [2]", "continuous", "line 6: variable 'C' must read"),
        ("a.net", "discrete node B", "continuous node B", "'B' is a continuous node"),
        ("a.net", "data = (2 3 5)", "Data = (2 3 5)", "but no `data`"),
        ("a.net", "node C", "decision C", "'C' is a decision node"),
        ("a.net", "(2 3 5)", "(2 3)", "line 6: node 'B': its table has 2 entries, but needs 3"),
        ("a.net", "data = (2 3 5)", "model_data = (Poisson (2))", "given by expressions"),
        ("a.xmlbif", "<VARIABLE><NAME>B", '<VARIABLE TYPE="utility"><NAME>B', "'B' is a utility node"),
        ("a.xdsl", "0 1 2 0 1", "0 1 2 0 0", "<strengths>"),
        ("a.uai", "12\n", "11\n", "table 0 has 11 entries"),
    ],
)
def test_a_fault_is_refused_with_its_place(read, name, old, new, message):
    with pytest.raises(lampi.InvalidNetwork, match=f"{name}: .*{message}"):
        read(name, TYPED[name].replace(old, new))


def test_entities_are_neither_fetched_nor_expanded_without_end(read, tmp_path):
    (tmp_path / "other.txt").write_text("fetched")
    laughs = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for entities in (f'<!ENTITY e9 SYSTEM "{(tmp_path / "other.txt").as_uri()}">', laughs):
        with pytest.raises(lampi.InvalidNetwork, match="malformed XML"):
            read("a.xml", TYPED["a.xmlbif"].replace(" ]>", f"{entities}]>").replace(">n<", ">&e9;<"))


def test_limits_of_size(read, tmp_path, monkeypatch):
    names = [f"N{at}" for at in range(40)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in names)
    with pytest.raises(lampi.TooLarge, match="39 parents"):
        read("a.bif", f"{text} probability ({' '.join(names)}) {{ default 0.5 0.5; }}")
    monkeypatch.setattr(files, "MOST_BYTES", 2**20)
    (tmp_path / "a.bif.gz").write_bytes(gzip.compress(b" " * 2**21))
    with pytest.raises(lampi.TooLarge, match="at most 1 MiB"):
        read_model(tmp_path / "a.bif.gz")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*TYPED, "a.toml"])
def test_fuzzed_files_load_or_are_refused_by_lampi(read, tmp_path, name):
    write_model(two_parents(), tmp_path / "a.toml")
    words = re.findall(r"[\w.]+|.", TYPED.get(name) or (tmp_path / "a.toml").read_text(), re.DOTALL)
    strays = [*words, "nan", "inf", "-1", "0", "1e999", "9" * 400, '"7"', "\0", "²", "[]", "true", "{a=1}"]
    draws, loaded = random.Random(0), 0
    for _ in range(500):
        mutant = list(words)
        for _ in range(draws.randint(1, 3)):
            at = draws.randrange(len(mutant))
            mutant[at : at + draws.choice([0, 1, 1, 5])] = draws.choices(strays, k=draws.randint(0, 2))
        try:
            model = read(name, "".join(mutant))
        except lampi.InputError:
            continue
        loaded += 1
        assert all(np.allclose(node.table.sum(axis=-1), 1) for node in model.split.nodes.values())
    assert 0 < loaded < 500


def test_convert_says_what_is_left_out(lampi_command, tmp_path):
    write_model(Model([Node("A", bins=[0, 1, 2], link=lampi.Link(2))]), tmp_path / "a.toml")
    status, _, notes = lampi_command("convert", tmp_path / "a.toml", tmp_path / "a.net")
    assert (status, read_model(tmp_path / "a.net").nodes["A"].states) == (0, ("0..1", "1..2"))
    assert "bins, links in time" in notes
    for output, cause in (("a.docx", "cannot tell the format"), ("a.toml", "an input of this run")):
        status, _, error = lampi_command("convert", tmp_path / "a.toml", tmp_path / output)
        assert status == 2 and cause in error


REFUSED = {
    "Pinball.xdsl": "decision node",
    "continuous.net": "continuous node",
    "edex.bifxml": "malformed XML",
}


def test_public_files_load_as_pyagrum_loads_them(shared):
    for path in sorted(shared.glob("networks/*/*.*")):
        if path.name in REFUSED:
            with pytest.raises(lampi.InvalidNetwork, match=REFUSED[path.name]):
                read_model(path)
        elif path.suffix == ".evid":
            assert read_evidence(path, read_model(path.with_suffix(".uai")))[0]
        elif path.suffix == ".gz" or path.name == "child.bif":  # which pyAgrum cannot open
            assert len(read_model(path).nodes) >= 20
        elif path.suffix != ".uai":
            assert_same_as_pyagrum(read_model(path), path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_public_networks_survive_every_format(shared, tmp_path, suffix):
    for name in ("alarm.bif", "child.bif", "hailfinder.bif", "water.bif.gz"):
        model = read_model(shared / "networks/bif" / name)
        write_model(model, tmp_path / f"a.{suffix}")
        assert_same(model, read_model(tmp_path / f"a.{suffix}"))
