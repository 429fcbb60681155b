"""The Toolkit's own lines, in the owner's language and words."""

import re

import pytest

from toolkit import SetupError
from toolkit._settings.loading import settings_from
from toolkit._settings.phrases import catalogue, languages


@pytest.mark.parametrize("language", languages())
def test_each_language_has_every_line_with_its_slots(language):
    def slots(lines):
        return {key: set(re.findall(r"\{.*?}", line)) for key, line in lines.items()}

    assert slots(catalogue(language)) == slots(catalogue("en"))


async def test_a_player_and_an_approver_are_told_in_that_language(open_town):
    phrases = {"language": "ja-JP", "reworded": {"Ran": "{request}: OK!"}}
    async with open_town({"phrases": phrases}, "rcon") as town:
        await town.call("approver_add", player="Wren")
        await town.asks(await town.ticket("Moss", "パン {request}"), "give Moss bread")
        await town.told("Moss", "リクエスト「パン {request}」は承認待ちです")
        town.types("Wren", (await town.buttons("Wren", 3))["今回のみ"].removeprefix("/"))
        await town.told("Moss", "リクエスト「パン {request}」: OK!")
        await town.told("Wren", "完了しました")
        await town.call("remind", player="Moss", when="now", text="x")
        await town.told("Moss", "リマインダー: x")
        assert (await town.call("history", contains="承認待ち"))["lines"][0].startswith(
            "now Toolkit to Moss: "
        )


@pytest.mark.parametrize(
    ("phrases", "words"),
    [
        ({"language": "Klingon"}, "language must be one of: de, en, es"),
        ({"reworded": {"remindr": "{text}"}}, "Did you mean 'reminder'"),
        ({"reworded": {"would_run": "Trust me."}}, "the same slots as 'It would run: {call}'"),
        ({"reworded": {"no": " "}}, "1 to 200 characters"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, phrases, words):
    with pytest.raises(SetupError, match=words):
        settings_from({"phrases": phrases}, home=tmp_path)
