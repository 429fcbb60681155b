"""What an owner searches for is found in any letter case, in any alphabet."""

from support.waking import ended, waking


async def test_audit_runs_and_history_ignore_case_beyond_ascii(tmp_path, program):
    code = """
    call("commands", commands=["say Привет", "give Nobody bread"])
    sys.exit("Überlastet\\\\nTry later.")
    """
    async with waking(tmp_path, program(code)) as rig:
        await rig.call("allow", agent="bot", key="command:give")
        await rig.chat("Où est l'Église de la Straße?")
        (run,) = await ended(rig)
        for words in ("OÙ EST L'éGLISE", "STRASSE", "überlastet", "пРИВЕТ", "commands", "no player was"):
            assert await rig.call("runs", contains=words) == [run], words
        assert await rig.call("runs", contains="пока") == []
        assert [each["operation"] for each in await rig.call("audit", contains="пРИВЕТ")] == ["commands"]
        assert len((await rig.call("history", contains="OÙ EST L'éGLISE"))["lines"]) == 1
