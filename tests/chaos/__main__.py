import argparse
import sys
import tempfile
from collections import Counter

import attrs

from chaos.siege import Siege
from chaos.storm import Storm, run
from chaos.verdict import Plan, broken_promises, starvation

FLAT = 1.1
LINKS = ["mod", "control", "rcon"]


def check(plan):
    with tempfile.TemporaryDirectory(prefix="chaos-") as folder:
        record = run(Siege if plan.seconds else Storm, plan, folder)
    print(f"\n{plan}\n  faults: {dict(record.faults)}")
    print(f"  chats journalled: {len(record.journalled)}; POSTs: {len(record.posts)}")
    print(f"  command outcomes: {dict(Counter(told[-1] for told in record.outcomes.values()))}")
    for each in record.rounds:
        slowest = f"reply {max(each.replies):.2f} s, revoke {max(each.revocations):.2f} s"
        print(f"  {each.tactic}: slowest {slowest}; {each.peak_megabytes:.0f} MB; it was told {each.told}")
    broken = broken_promises(plan, record) | (starvation(record.rounds) if plan.seconds else {})
    for promise, count in broken.items():
        print(f"  {count} {promise}")
    if plan.kills or plan.seconds:  # a restart would hide any growth, and a siege has its own limit
        return not any(broken.values())
    tenth, whole = record.megabytes
    print(f"  daemon and forwarder: {tenth:.1f} MB after a tenth of the load, {whole:.1f} MB after all of it")
    return not any(broken.values()) and whole <= tenth * FLAT


def main():
    parser = argparse.ArgumentParser(prog="chaos")
    parser.add_argument("--short", action="store_true", help="a tenth of the load, with 6 kills")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--link", choices=LINKS, action="append")
    parser.add_argument("--only", choices=["faults", "greed"])
    options = parser.parse_args()
    size = (1000, 200, 6) if options.short else (10_000, 2000, 20)
    plans = [Plan(link, options.seed, *size) for link in options.link or LINKS]
    storms = [each for plan in plans for each in (plan, attrs.evolve(plan, kills=0))]
    sieges = [Plan(plan.link, plan.seed, 0, 0, 0, seconds=3 if options.short else 15) for plan in plans]
    passed = [
        check(plan) for plan in storms * (options.only != "greed") + sieges * (options.only != "faults")
    ]
    print(f"\n{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    sys.exit(not all(passed))


main()
