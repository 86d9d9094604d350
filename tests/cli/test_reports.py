"""The reports in headless Chromium."""

import csv
import json
import re
import shutil

import pytest
from playwright.sync_api import expect

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)<b>{{ x }}\"'&amp; #?%20"
PHONE = {"width": 360, "height": 740}


@pytest.fixture
def page(open_tab):
    return open_tab(PHONE)


def open_report(page, report, script_count=1):
    page.goto(report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.evaluate("""Promise.all([...document.querySelectorAll("img[src]")].map(
        ({ src }) => Object.assign(new Image(), { src }).decode()))""")
    assert page.locator("script").count() == script_count


def get_card(page, bunch, stretch=0):
    return page.locator(f'[data-stretch="{stretch}"][data-id="{bunch}"]')


def select_cards(page, *bunches, stretch=0):
    page.evaluate("document.querySelector('#rest')?.setAttribute('open', '')")
    for bunch in bunches:
        get_card(page, bunch, stretch).get_by_role("checkbox").check()


def edit_cards(page, button, *bunches, stretch=0):
    select_cards(page, *bunches, stretch=stretch)
    page.get_by_role("button", name=button).click()


def save_download(page, file):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save corrections").click()
    download.value.save_as(file)


def read_summary(directory):
    return json.loads((directory / "summary.json").read_text())


def test_corrections_made_in_a_counts_page_change_the_count(vinea, videos, page):
    video = (videos / "1.mp4").rename(videos / f"{HOSTILE}.mp4")
    vinea("count", video, "-o", "out")
    count = read_summary(videos / "out")["count"]
    open_report(page, videos / "out/report.html")
    expect(page.locator("header b")).to_have_text(video.name)
    texts = page.locator("#check figcaption span:last-child").all_text_contents()
    percentages = [int(text.rstrip("%")) for text in texts]
    assert percentages == sorted(percentages)
    answer = page.locator(".answer")

    for button, bunches, change in [
        ("Strike", [1, 2], -2),
        ("Restore", [2], -1),
        ("Merge", [4, 3], -2),
        ("Merge", [3, 2], -3),
        ("Restore", [3], -2),
    ]:
        edit_cards(page, button, *bunches)
        expect(answer).to_have_text(str(count + change))
    get_card(page, 5).get_by_role("button").focus()
    for key, change in [("x", -3), ("r", -2), ("z", -3), ("z", -2)]:
        page.keyboard.press(key)
        expect(answer).to_have_text(str(count + change))

    # The highlighted box is the track's own, in the frame that the viewer shows.
    get_card(page, 5).get_by_role("button").click()
    box = page.locator("#viewer .current").evaluate("(rect) => rect.getBBox().x")
    frame = page.evaluate("view.frame.number")
    rows = csv.reader((videos / "out/tracks.txt").read_text().splitlines())
    assert box == pytest.approx(
        next(float(r[2]) for r in rows if r[:2] == [str(frame), "5"]), abs=1
    )
    page.keyboard.press("Escape")

    page.get_by_label("Missed bunches").fill("-3")
    expect(answer).to_have_text(str(count - 2))
    page.get_by_label("Missed bunches").fill("4")
    page.locator(".strip button").first.click()
    for expected_change in (3, 2, 3):
        page.locator("#viewer svg").click()
        expect(answer).to_have_text(str(count + expected_change))
    page.reload()
    expect(answer).to_have_text(str(count + 3))
    save_download(page, videos / "corrections.json")

    vinea("count", video, "--corrections", "corrections.json", "-o", "out")
    summary = read_summary(videos / "out")
    assert summary["count"] == count + 3
    assert summary["correction"]["marks"] == [pytest.approx([1, 480, 270], abs=3)]
    ids = {int(row.split(",")[1]) for row in (videos / "out/tracks.txt").read_text().splitlines()}
    assert ids == set(range(1, count - 1))
    bunches = list(csv.DictReader((videos / "out/bunches.csv").read_text().splitlines()))
    assert [int(bunch["report_id"]) for bunch in bunches] == [2, 3, *range(5, count + 1)]

    # The new page continues from the corrections that it was made with.
    page.evaluate("localStorage.clear()")
    open_report(page, videos / "out/report.html")
    expect(answer).to_have_text(str(count + 3))
    expect(get_card(page, 4)).to_contain_text("Same as 2")
    expect(page.locator(".strip .missed")).to_have_count(1)
    page.emulate_media(media="print")
    expect(page.locator("#bar")).to_be_hidden()
    expect(get_card(page, 1).get_by_text("Struck out")).to_be_visible()

    for other in (["2.mp4"], [video, "--end", "0.5"]):
        error = vinea("count", *other, "--corrections", "corrections.json", "-o", "no", status=2)
        assert "made for another result" in error.stderr
        assert not (videos / "no").exists()


def test_corrections_made_in_a_surveys_page_change_the_yield(vinea, videos, page):
    video = (videos / "1.mp4").rename(videos / f"{HOSTILE}.mp4")
    (videos / "2.mp4").write_text("unreadable")
    lines = [
        ["block", "row", "video", "length_m", "hand_count", "bunch_g", "block_length_m", "farm"],
        [HOSTILE, "</script>" + HOSTILE, video.name, 2, 15, 200, 400, HOSTILE],
        ["=1+1", 2, "2.mp4", 2, "", "", 400, ""],
        [HOSTILE, 3, "3.mp4", 2, "", 200, 400, ""],
    ]
    with (videos / "sheet.csv").open("w", newline="") as file:
        csv.writer(file).writerows(lines)
    vinea("survey", "sheet.csv", "-o", "out", status=3)
    before = read_summary(videos / "out")
    first = read_summary(next(videos.glob("out/count/<*")))["count"]
    open_report(page, videos / "out/summary.html", script_count=0)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    open_report(page, videos / "out/report.html")
    expect(page.locator(".block h2")).to_have_text([HOSTILE, "=1+1"])
    expect(page.locator(".warnings")).to_contain_text("2.mp4 (line 3) is left out")

    edit_cards(page, "Strike", 1, stretch=1)
    select_cards(page, 2)
    select_cards(page, 2, 3, stretch=1)
    expect(page.get_by_role("button", name="Merge")).to_be_disabled()
    get_card(page, 2).get_by_role("checkbox").uncheck()
    page.keyboard.press("m")
    page.get_by_label("Bunches missed in 3").fill("1")
    page.get_by_label("Bunches missed in </script>").fill("0")
    expect(page.locator("header [data-count]")).to_have_text(str(before["count"] - 1))
    expect(page.locator('[data-count="1"]')).to_have_text(str(before["count"] - first - 1))
    expect(page.locator("[data-stale]")).to_be_visible()
    page.get_by_label("Show").select_option(index=1)
    page.get_by_label("Order").select_option("film")
    shown = page.locator("#check figcaption b")
    expect(shown).to_have_text([str(bunch) for bunch in range(1, first + 1)])
    save_download(page, videos / "corrections.json")

    corrected = ["survey", "sheet.csv", "--corrections", "corrections.json", "-o", "out"]
    assert "counts of 2 of 3" in vinea(*corrected, status=3).stderr
    after = read_summary(videos / "out")
    assert after["count"] == before["count"] - 1
    expected = 15 / first * after["count"] / 4 * 400 * 0.2
    assert after["blocks"][0]["yield_kg"] == pytest.approx(expected)

    open_report(page, videos / "out/report.html")
    expect(page.locator("[data-stale]")).to_be_hidden()
    page.get_by_role("link", name=lines[1][1]).click()
    expect(page.locator("header b")).to_have_text(video.name)

    shutil.copy(videos / "4.mp4", videos / "3.mp4")
    assert "made for another result" in vinea(*corrected, status=2).stderr
    assert read_summary(videos / "out") == after
    assert "had corrections" in vinea("survey", "sheet.csv", "-o", "out", status=3).stderr


def test_the_pages_estimate_equals_the_programs(vinea, videos, page):
    """With two sides, one side, a pooled factor, and missed bunches in only some stretches."""
    (videos / "sheet.csv").write_text(
        "block,stretch,side,video,length_m,hand_count,bunch_g,area_ha,row_spacing_m\n"
        "A,a,east,1.mp4,2,25,180,0.1,2.5\nA,a,west,2.mp4,2,,,,\nA,b,east,3.mp4,3,,220,,\n"
        "B,,,4.mp4,2,,150,0.3,2\n"
    )
    vinea("survey", "sheet.csv", "-o", "out")
    open_report(page, videos / "out/report.html")
    figures = page.locator(".answer, b[data-values], b [data-values]")
    unedited_texts = figures.all_text_contents()
    expect(page.locator("#first figure")).to_have_count(20)
    edit_cards(page, "Strike", 1, 2, stretch=1)
    page.locator('[data-missed="2"]').fill("3")
    estimates, texts = page.evaluate("estimateBlocks()"), figures.all_text_contents()
    save_download(page, videos / "corrections.json")

    vinea("survey", "sheet.csv", "--corrections", "corrections.json", "-o", "out")
    expected_kg = [block["yield_kg"] for block in read_summary(videos / "out")["blocks"]]
    assert [block["kg"] for block in estimates] == pytest.approx(expected_kg)
    open_report(page, videos / "out/report.html")
    assert figures.all_text_contents() == texts != unedited_texts


def test_the_summary_prints_on_at_most_two_pages(vinea, videos, page):
    lines = [
        f"Block {n},{n % 4 + 1}.mp4,2,14,180,1.{n},2.5,1,45.{n}1,9.{n}3,{times},x"
        for n, times in enumerate([",0.8"] * 4 + ["0.8,"] * 4)
    ]
    header = "block,video,length_m,hand_count,bunch_g,area_ha,row_spacing_m,vine_spacing_m,"
    header += "latitude,longitude,start_s,end_s,weather"
    (videos / "sheet.csv").write_text("\n".join([header, *lines]))
    vinea("survey", "sheet.csv", "-o", "out")
    open_report(page, videos / "out/summary.html", script_count=0)
    expect(page.locator(".map circle")).to_have_count(8)
    expect(page.locator("footer .remarks")).to_contain_text("weather")
    assert "likely" not in page.inner_text("body")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) <= 2
