"""The report's data, and the page itself in a real browser."""

import base64
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from recordings import LAMP, pictures, record_evidence

import lampi
from lampi import Node, Rule
from lampi.export.report import page as report
from objects import yard

SAMPLE = Path(__file__).parents[2] / "traces" / "sample.db"
HOSTILE = "</script><img src=x onerror=\"document.title='hacked'\"><!-- $data &amp;"


def data_of(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def picture_size(sight):
    return Image.open(io.BytesIO(base64.b64decode(sight["picture"].partition(",")[2]))).size


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, tmp_path):
    """Exports a trace and opens the page, which must raise no error and ask for nothing but itself."""
    page, problems, path = browser.new_page(offline=True), [], tmp_path / "report.html"
    page.set_default_timeout(20_000)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda it: it.url.startswith(("data:", path.as_uri())) or problems.append(it.url))

    def open_report(trace_path, **options):
        with lampi.open_trace(trace_path) as trace:
            trace.export(path, **options)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []


def click_timeline(page, share, y):
    page.click("#plot", position={"x": share * page.locator("#plot").bounding_box()["width"], "y": y})


def test_clicks_and_keys_lead_to_the_reasons_that_why_gives(opened, lamp):
    page = opened(lamp.path)
    assert page.locator("#list button").all_inner_texts()[1].split("\n") == ["dark", "0.12 s to 0.24 s"]
    for act, frame in [
        (lambda: page.click("#list button >> nth=1"), 3),
        (lambda: page.keyboard.press("ArrowRight"), 4),
        (lambda: click_timeline(page, 0.85, 60), 8),
        (lambda: click_timeline(page, 0.55, 5), 5),
    ]:
        act()
        why = lamp.why(frame)
        assert f"frame {frame} " in page.inner_text("#heading")
        assert page.locator("#reasons p").all_inner_texts()[: len(why.sentences)] == list(why.sentences)
        bar, node = (page.locator(f"#network {it}").first.bounding_box() for it in (".share", "rect"))
        assert bar["width"] / (node["width"] - 17) == pytest.approx(max(why.belief.values()), abs=0.1)
    picture, region = page.locator("#sight img").bounding_box(), page.locator(".box").first.bounding_box()
    # The thumbnail shows the left half of the frame, and the region starts a quarter of the way across.
    assert (region["x"] - picture["x"]) / picture["width"] == pytest.approx(0.5, abs=0.01)
    assert page.evaluate("document.querySelector('#sight img').naturalWidth") == 20


def test_each_object_has_its_own_reasons(opened, tmp_path):
    yard.scenario().run(yard.frames(), trace=tmp_path / "t.db").finish()
    page = opened(tmp_path / "t.db", frame=20, start=8, end=22)
    with lampi.open_trace(tmp_path / "t.db") as trace:
        for each, node in zip(trace[20].objects, ["Present", "High"], strict=True):
            if f"Object {each.id}" not in page.inner_text("#heading"):
                page.click(f".box[title^='Object {each.id}']")
            assert page.inner_text("#heading").startswith(f"Object {each.id}: {each.interpretation}")
            assert trace.object(each.id).why(20, node).sentences[1] in page.inner_text("#reasons")
        announced = next(it.frame for it in trace if any(c.interpretation == "high" for c in it.changes))
    page.click("#list button:has-text('high')")
    assert announced > 10 and f"frame {announced} " in page.inner_text("#heading")


def test_names_stay_text_and_the_policy_stops_other_scripts(opened, tmp_path):
    nodes = [Node(f"N{HOSTILE}", [f"s{HOSTILE}", "no"], table=[0.9, 0.1], description=HOSTILE)]
    nodes.append(Node("Seen", ["yes", "no"], nodes[0].name, [[0.9, 0.1], [0.2, 0.8]]))
    network = lampi.Network(nodes, rules=[Rule([], f"i{HOSTILE}", f"a{HOSTILE}")])
    source = tmp_path / "<b>'&\".csv"
    source.write_text("time,Seen\n0,yes\n1,yes\n")
    lampi.Scenario(network).run(source, trace=tmp_path / "t.db").finish()
    page = opened(tmp_path / "t.db")
    assert page.title() == page.inner_text("h1") == source.name
    assert page.locator("img, b").count() == 0 and page.locator("script").count() == 2
    assert page.inner_text("#heading").startswith(f"i{HOSTILE}, a{HOSTILE}")
    assert f"N{HOSTILE}" in page.text_content("#network") and f"s{HOSTILE}" in page.inner_text("#reasons")
    other = page.context.browser.new_page(offline=True)
    other.set_content(page.content().replace("</body>", "<script>document.title = 'ran'</script></body>"))
    assert other.title() == source.name


def test_a_trace_of_version_1_fits_a_phone_in_the_dark(opened, tmp_path):
    page = opened(SAMPLE, start="2s", end="3.3s")
    assert sorted(map(int, data_of(tmp_path / "report.html")["sights"])) == list(range(51, 83, 3))
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.click("#list button:has-text('wall')")
    assert "wall: 3.12 s to 4.56 s" in page.inner_text("#notice")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L"))[2, 2] < 40


def test_what_does_not_fit_is_left_out_and_said_to_be(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_BYTES", 20_000)
    monkeypatch.setattr(report, "MOST_EVENTS", 250)
    rules = [Rule(f"P(Door={state}) > 0.5", state) for state in ("open", "shut", "broken")]
    network = lampi.Network([Node("Door", ["open", "shut", "broken"], table=[0.4, 0.4, 0.2])], rules=rules)
    states = ["open", "shut"] * 150 + ["broken", "open"]
    page = opened(record_evidence(tmp_path / "t.db", network, [{"Door": it} for it in states]))
    assert len(json.dumps(data_of(tmp_path / "report.html"), separators=(",", ":"))) < 21_000
    assert "Of 302 events, only 250 are listed" in page.inner_text("#notes")
    page.click("#list button:has-text('no reasons') >> nth=0")
    assert "Its reasons were left out" in page.inner_text("#notice")
    page.click("#list button:has-text('Later events')")
    page.click("#list button:has-text('broken')")
    assert page.inner_text("#heading").startswith("broken frame 300")


def test_a_report_names_no_folder_and_is_sharp_only_with_the_source(tmp_path, lampi_command):
    (folder := tmp_path / "Jo Doe" / "secret.ward").mkdir(parents=True)
    for at, pixels in enumerate(pictures()):
        Image.fromarray(pixels).save(folder / f"{at}.png")
    trace, path = folder.with_name("t.db"), tmp_path / "r.html"
    LAMP.run(folder, trace=trace, stills=True).finish()
    for options, size in ([], (20, 24)), (["--source", folder], (160, 96)):
        assert lampi_command("trace", "export", trace, "-o", path, *options)[0] == 0
        text, data = path.read_text("utf-8"), data_of(path)
        assert "model.onnx" in text and not re.search(f"Jo Doe|secret|{tmp_path.name}", text)
        assert {picture_size(it) for it in data["sights"].values()} == {size}
        assert data["times"] is None and data["troubles"] == [4] and data["sights"]["2"]["source"] == "2.png"
    assert "cannot be smoothed" in lampi_command("trace", "export", trace, "-o", path, "--smooth")[2]
