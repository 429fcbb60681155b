import argparse
import sys
import tempfile
from collections import Counter

import attrs

from chaos.storm import run
from chaos.verdict import Plan, broken_promises

FLAT = 1.1


def check(plan):
    with tempfile.TemporaryDirectory(prefix="chaos-") as folder:
        record = run(plan, folder)
    print(f"\n{plan}\n  faults: {dict(record.faults)}")
    print(f"  chats journalled: {len(record.journalled)}; POSTs: {len(record.posts)}")
    print(f"  command outcomes: {dict(Counter(told[-1] for told in record.outcomes.values()))}")
    broken = broken_promises(plan, record)
    for promise, count in broken.items():
        print(f"  {count} {promise}")
    if plan.kills:  # a restart would hide any growth
        return not any(broken.values())
    tenth, whole = record.megabytes
    print(f"  daemon and forwarder: {tenth:.1f} MB after a tenth of the load, {whole:.1f} MB after all of it")
    return not any(broken.values()) and whole <= tenth * FLAT


def main():
    parser = argparse.ArgumentParser(prog="chaos")
    parser.add_argument("--short", action="store_true", help="a tenth of the load, with 6 kills")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--link", choices=["mod", "control"], action="append")
    options = parser.parse_args()
    size = (1000, 200, 6) if options.short else (10_000, 2000, 20)
    plans = [Plan(link, options.seed, *size) for link in options.link or ["mod", "control"]]
    passed = [check(each) for plan in plans for each in (plan, attrs.evolve(plan, kills=0))]
    print(f"\n{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    sys.exit(not all(passed))


main()
