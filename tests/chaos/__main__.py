import argparse
import sys
import tempfile
from collections import Counter

from chaos.greedy import TACTICS
from chaos.siege import Siege
from chaos.storm import Storm, run
from chaos.verdict import Plan, broken_promises, starvation

FLAT = 1.1
LINKS = ["mod", "control", "rcon"]


def check(plan):
    with tempfile.TemporaryDirectory(prefix="chaos-") as folder:
        record = run(Siege if plan.tactics else Storm, plan, folder)
    print(f"\n{plan}\n  faults: {dict(record.faults)}")
    print(f"  chats journalled: {len(record.journalled)}; POSTs: {len(record.posts)}")
    print(f"  command outcomes: {dict(Counter(told[-1] for told in record.outcomes.values()))}")
    for each in record.rounds:
        slowest = f"reply {max(each.replies):.2f} s, revoke {max(each.revocations):.2f} s"
        print(f"  {each.tactic}: slowest {slowest}; {each.peak_megabytes:.0f} MB; it was told {each.told}")
        if each.contexts_excused:
            print(f"    {each.contexts_excused} contexts were lost to a busy machine, and do not count")
    broken = broken_promises(plan, record) | (starvation(record.rounds) if plan.tactics else {})
    for promise, count in broken.items():
        print(f"  {count} {promise}")
    if plan.kills or plan.tactics:  # a restart would hide any growth, and a siege has its own limit
        return not any(broken.values())
    tenth, whole = record.megabytes
    print(f"  daemon and forwarder: {tenth:.1f} MB after a tenth of the load, {whole:.1f} MB after all of it")
    return not any(broken.values()) and whole <= tenth * FLAT


def whole_plans(seed):
    storms = [Plan(link, seed, 10_000, 2000, kills) for link in LINKS for kills in (20, 0)]
    return storms + [Plan(link, seed, tactics=tuple(TACTICS), seconds=15) for link in LINKS]


def short_plans(seed):
    """Every tactic meets rcon, the slowest link. On the others they come all at once."""
    storms = [Plan(link, seed, 1000, 200, 6) for link in LINKS] + [Plan("mod", seed, 1000, 200)]
    tactics = {link: tuple(TACTICS) if link == "rcon" else ("everything",) for link in LINKS}
    return storms + [Plan(link, seed, tactics=tactics[link], seconds=3) for link in LINKS]


def main():
    parser = argparse.ArgumentParser(prog="chaos")
    parser.add_argument("--short", action="store_true", help="the form that CI runs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--link", choices=LINKS, action="append")
    parser.add_argument("--only", choices=["faults", "greed"])
    options = parser.parse_args()
    plans = [
        plan
        for plan in (short_plans if options.short else whole_plans)(options.seed)
        if plan.link in (options.link or LINKS)
        and options.only in (None, "greed" if plan.tactics else "faults")
    ]
    passed = [check(plan) for plan in plans]
    print(f"\n{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    sys.exit(not all(passed))


main()
