"""The terrain under the console's map, judged by the pixels on the screen."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

SIZES = {"desk": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 700}}


@pytest.fixture
def chart(server, page):
    """The map, with a square of magenta wool whose middle is 12 blocks east and 10 north of Wren."""
    for command in ("tp Wren 0 70 0", "fill 10 70 -12 14 70 -8 magenta_wool", "save-all flush"):
        server.call("command", command=command)
    page.goto("/#/map")
    page.reload()
    expect(page.locator(".where")).to_contain_text("Terrain as saved at")
    return page.get_by_role("application")


def wool(chart):
    """Its middle, in pixels from the middle of the map, and its width."""
    expect(chart.locator(".where")).to_contain_text("Terrain as saved at")
    red, green, blue = np.asarray(Image.open(io.BytesIO(chart.screenshot())).convert("RGB")).T.astype(int)
    columns, rows = np.nonzero((red > 1.6 * green) & (blue > 1.6 * green) & (red > 150))
    return columns.mean() - red.shape[0] / 2, rows.mean() - red.shape[1] / 2, np.ptp(columns) + 1


def middle(element):
    box = element.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def test_the_terrain_lies_under_the_markers_on_each_screen_and_in_each_theme(server, page, chart):
    server.call("command", command="summon zombie 12.5 71 -9.5")
    for size, theme in (("desk", "light"), ("desk", "dark"), ("phone", "light"), ("phone", "dark")):
        page.set_viewport_size(SIZES[size])
        page.emulate_media(color_scheme=theme)
        page.reload()
        east, south, width = wool(chart)
        assert (east / width, south / width) == pytest.approx((12 / 5, -10 / 5), abs=0.2)
        assert middle(chart.locator(".hostile")) - middle(chart) == pytest.approx((east, south), abs=3)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_map_pans_and_zooms_by_mouse_keys_and_fingers(page, chart):
    east, south, width = home = wool(chart)
    x, y = middle(chart)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 60, y + 40, steps=3)
    page.mouse.up()
    assert wool(chart) == pytest.approx((east - 60, south + 40, width), abs=2)
    page.keyboard.press("ArrowLeft")
    assert wool(chart) == pytest.approx((east + 20, south + 40, width), abs=2)

    page.get_by_role("button", name="Recentre").click()
    assert wool(chart) == pytest.approx(home, abs=1)
    page.mouse.move(x + east, y + south)
    page.mouse.wheel(0, -400)
    expect(chart.get_by_role("img", name="Map of 16 blocks")).to_be_visible()
    assert wool(chart) == pytest.approx((east, south, 2 * width), abs=3)  # what is pointed at stays put
    page.get_by_role("button", name="Zoom out").click()
    assert wool(chart)[2] == pytest.approx(width, abs=2)

    screen = page.context.new_cdp_session(page)
    for kind, gaps in (("touchStart", (0, 50)), ("touchMove", (0, 100)), ("touchEnd", ())):
        fingers = [{"x": x + gap, "y": y, "id": number} for number, gap in enumerate(gaps)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    expect(chart.get_by_role("img", name="Map of 16 blocks")).to_be_visible()


def test_terrain_that_cannot_be_read_is_not_shown_and_the_map_says_why(server, page, chart):
    server.call("operation_switch", name="map_tile", on=False)
    page.reload()
    expect(chart.get_by_role("status")).to_have_text("No terrain. The owner has switched map_tile off.")
    expect(chart.locator("image")).to_have_count(0)
    expect(chart.locator(".player")).to_be_visible()

    server.call("operation_switch", name="map_tile", on=True)
    for region in server.machine.server_dir.rglob("region/*.mca"):
        region.write_bytes(b"\x00\x00\x02\x01" * 4096)
    page.reload()
    expect(chart.locator(".where")).to_contain_text("None of this terrain can be read")
    expect(page.get_by_text("A striped chunk:").first).to_be_visible()


def test_the_terrain_is_there_with_nobody_online(server, chart):
    server.call("command", command="kick Wren")
    expect(chart.get_by_role("status")).to_have_text("Nobody is online.")
    assert wool(chart)[0] > 0
