"""Network files with other tools' comments and encodings, and names that other tools take for keywords."""

import pyagrum
import pytest

import lampi
from lampi import Node
from lampi.formats.files import read_evidence, read_model, write_model
from lampi.model.model import Model

KEYWORDS = (
    "default table network variable probability property type discrete net node potential data experience"
)


def network(node="B", state="x", title=""):
    root = Node("A", ["p", f"{state}_"], table=[0.3, 0.7])
    middle = Node(node, [state, "y"], ["A"], [[0.1, 0.9], [0.2, 0.8]])
    return Model([root, middle, Node("C", ["y", state], [node], [[0.4, 0.6], [0.25, 0.75]])], title)


def contents(model):
    return [(n.name, n.states, n.parents, n.table.round(12).tolist()) for n in model.nodes.values()]


def saved(path, model, change):
    write_model(model, path)
    path.write_bytes(change(path.read_text("utf-8")))
    return path


@pytest.mark.parametrize("word", KEYWORDS.split())
@pytest.mark.parametrize("suffix", ["bif", "net"])
def test_keywords_as_names_survive_and_pyagrum_reads_the_file(tmp_path, suffix, word):
    model, path = network(word, word, word), tmp_path / f"a.{suffix}"
    write_model(model, path)
    assert contents(read_model(path)) == contents(model)
    belief = pyagrum.getPosterior(pyagrum.loadBN(str(path)), target="C", evs={"A": "p"})
    assert belief.toarray() == pytest.approx([0.265, 0.735])


@pytest.mark.parametrize("encoding", ["latin-1", "shift_jis"])
@pytest.mark.parametrize(("suffix", "mark"), [("net", "%"), ("bif", "//"), ("uai", "#"), ("uai", "c")])
def test_a_comment_may_be_in_any_encoding(tmp_path, suffix, mark, encoding):
    comment = f"{mark} 37 °C ± 2\n"
    model = Model([Node("0", ["0", "1"], table=[0.3, 0.7])])
    path = saved(tmp_path / f"a.{suffix}", model, lambda text: (comment + text + comment).encode(encoding))
    assert contents(read_model(path)) == contents(model)


def test_uai_evidence_may_have_comment_lines(tmp_path):
    (tmp_path / "a.evid").write_text("c 2 findings\nc\n1 1 0\n")
    assert read_evidence(tmp_path / "a.evid", network()) == [{"B": "x"}]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
@pytest.mark.parametrize("suffix", ["net", "bif", "toml"])
def test_a_name_that_is_not_utf8_is_refused(tmp_path, suffix, encoding):
    path = saved(tmp_path / f"a.{suffix}", network(state="été"), lambda text: text.encode(encoding))
    with pytest.raises(lampi.InvalidNetwork, match="not UTF-8"):
        read_model(path)


@pytest.mark.parametrize("encoding", ["Shift_JIS", "EUC-JP", "GB18030", "Big5", "UTF-16"])
@pytest.mark.parametrize("suffix", ["xmlbif", "xdsl"])
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, suffix, encoding):
    model = network("天", "雨")
    path = saved(
        tmp_path / f"a.{suffix}", model, lambda text: text.replace("UTF-8", encoding).encode(encoding)
    )
    assert contents(read_model(path)) == contents(model)


def test_an_invisible_character_in_toml_is_shown(tmp_path):
    path = saved(tmp_path / "a.toml", network(), lambda text: text.replace("= 1", "=\xa01").encode())
    with pytest.raises(lampi.InvalidNetwork, match=r"format =\\xa01"):
        read_model(path)
