"""Where the map opens, where it can go, and that it shows the world as it is."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from support.building import box
from support.pages import button, visit

from toolkit.sim import World


def has_wool(page):
    chart = page.get_by_role("application")
    expect(chart.locator(".where")).to_contain_text("as saved at")
    red, green, blue = np.asarray(Image.open(io.BytesIO(chart.screenshot())).convert("RGB")).T.astype(int)
    return ((red > 1.6 * green) & (blue > 1.6 * green) & (red > 150)).sum() > 500


def test_it_opens_on_land_goes_places_remembers_and_needs_no_game(stage):
    world = World(directory=stage.folder / "server" / "world", spawn_chunks=None)
    world.set_block(2008, 70, -3000, "magenta_wool")
    world.set_block(100, 70, 100, "stone", dimension="minecraft:the_nether")
    stage.start_game(world=world)
    stage.start_daemon()
    stage.call("command", command="save-all flush")
    stage.call("zone_add", name="farm", kind="protect", box=[50, 60, 50, 59, 80, 59])
    page = stage.open("Map")
    where = page.locator(".where")
    expect(where).to_contain_text("overworld · x 2008, z -3000 · Terrain as saved")
    for goal, place in (("farm", "overworld · x 55, z 55"), ("the nether", "the nether · x 104, z 104")):
        page.get_by_label("Go to").select_option(label=goal)
        expect(where).to_contain_text(place)
    page.get_by_label("Coordinates").fill("90, 110")
    button(page, "Go").click()
    stage.stop_game()
    page.reload()
    expect(page.get_by_role("application")).to_contain_text("The game is not connected")
    expect(where).to_contain_text("the nether · x 90, z 110 · Terrain up to y 69 as saved")


def test_it_shows_a_build_and_its_undo_at_once(stage):
    stage.start()
    stage.call("command", command="tp Wren 0 70 0")
    page = stage.open("Map")
    assert not has_wool(page)
    visit(page, "Audit")
    built = stage.call("build", at=[10, 75, 10], steps=[box(0, 0, 0, 5, 0, 5) | {"block": "magenta_wool"}])
    visit(page, "Map")
    assert has_wool(page)
    shown = page.locator(".terrain").inner_html()
    stage.call("undo", edit=built["edit"])
    page.wait_for_function("shown => document.querySelector('.terrain').innerHTML !== shown", arg=shown)
    assert not has_wool(page)


def test_a_zone_stays_in_the_dimension_it_was_begun_in_and_doubtful_corners_are_asked_about(stage):
    stage.start()
    page = stage.open("Map")
    expect(page.locator(".where")).to_contain_text("overworld")
    page.get_by_label("Name").fill("farm")
    stage.call("command", command="execute in the_nether run tp Wren 0 70 0")
    expect(page.locator(".where")).to_contain_text("the nether")
    page.get_by_label("Corners").fill("1,100 2,200 5 6")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Is a comma there part of a number?")).to_be_visible()
    page.get_by_label("Corners").fill("100,200 300,400")
    page.keyboard.press("Enter")
    expect(page.locator(".zone-list")).to_contain_text("100 200 to 300 400, all heights, in overworld")
