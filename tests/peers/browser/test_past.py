"""The map's time slider, a place's episodes, and Roll back."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from support.past import recorded

from toolkit.sim import World

WOOL = [(x, 70, z) for x in range(10, 15) for z in range(-12, -7)]


@pytest.fixture
def page(stage):
    """Moss has taken a square of magenta wool away."""
    world = World(directory=stage.folder / "server" / "world", spawn_chunks=2)
    for name, east in (("Wren", 0.5), ("Moss", 8.5)):
        world.add_player(name, position=(east, 70.0, 0.5))
    for at in WOOL:
        world.set_block(*at, "magenta_wool")
    stage.start_game(world=world)
    stage.start_daemon()
    stage.wait(recorded, stage.rig)
    for at in WOOL:
        stage.do(world.set_block, *at, "air")
    stage.wait(recorded, stage.rig)
    return stage.open("Map")


def has_wool(page, caption):
    chart = page.get_by_role("application")
    expect(chart.locator(".where")).to_contain_text(caption)
    red, green, blue = np.asarray(Image.open(io.BytesIO(chart.screenshot())).convert("RGB")).T.astype(int)
    return ((red > 1.6 * green) & (blue > 1.6 * green) & (red > 150)).sum() > 500


def test_the_slider_shows_the_terrain_as_it_was(page):
    assert not has_wool(page, "as saved at")
    page.get_by_role("slider", name="Time").fill("0")
    assert has_wool(page, "as it was at")
    page.get_by_role("button", name="Now", exact=True).click()
    assert not has_wool(page, "as saved at")


def test_an_episode_is_shown_and_rolled_back_after_a_question(stage, page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.get_by_role("button", name="What changed here?").click()
    episode = page.get_by_role("listitem", name="Episode 1")
    expect(episode).to_contain_text("Went 25 magenta wool")
    expect(episode).to_contain_text("Moss")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for answer, block in (("Cancel", "air"), ("Roll back", "magenta_wool")):
        episode.get_by_role("button", name="Roll back").click()
        expect(page.get_by_role("dialog")).to_contain_text("It changes 25 blocks at 10 70 -12 to 14 70 -8")
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
        if answer != "Cancel":
            expect(page.get_by_text("25 blocks put back.")).to_be_visible()
        assert stage.do(stage.world.block, *WOOL[0]) == f"minecraft:{block}"
    expect(episode).to_contain_text("The Toolkit's edit 1.")
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.get_by_role("button", name="What changed here?")).to_be_visible()
    assert has_wool(page, "as saved at")
