from xml.etree import ElementTree

import pytest

from lampi import InputError, Network, Node

ODD = 'a "b" <c> & d\\'
NETWORK = Network([Node("node", ["x"]), Node(ODD, ["x"], "node")])


def test_drawings_keep_odd_names_as_text(tmp_path, lampi_command):
    NETWORK.save(tmp_path / "net.toml")
    assert lampi_command("convert", tmp_path / "net.toml", tmp_path / "net.svg")[0] == 0
    texts = ElementTree.parse(tmp_path / "net.svg").iter("{http://www.w3.org/2000/svg}text")
    assert [text.text for text in texts] == ["node", ODD]
    NETWORK.save(tmp_path / "net.dot")
    assert r'"node" -> "a \"b\" <c> & d\\";' in (tmp_path / "net.dot").read_text()


@pytest.mark.parametrize("name", ["net.svg", "net.dot"])
def test_only_an_earlier_drawing_is_replaced(tmp_path, name):
    NETWORK.save(tmp_path / name)
    NETWORK.save(tmp_path / name)
    (tmp_path / name).write_text("drawn by hand")
    with pytest.raises(InputError, match="not an earlier drawing"):
        NETWORK.save(tmp_path / name)
