"""Counts the broken promises in a record."""

import itertools
from collections import Counter, defaultdict


def broken_promises(plan, record):
    journalled = {event["eventId"]: event["text"] for event in record.journalled}
    posts = [(post, post.json) for post in record.posts]
    accepted = {body["eventId"] for post, body in posts if post.status == 202}
    bodies = defaultdict(set)
    for post, body in posts:
        bodies[body["eventId"]].add((post.headers["X-Request-ID"], post.body))
    ran, heard = Counter(record.ran), Counter(journalled.values())
    counts = {
        "journalled events lost": len(journalled.keys() - accepted)
        + sum(journalled.get(event["eventId"]) != event["text"] for event in record.watched),
        "chats journalled twice": sum(count > 1 for count in heard.values()),
        "deliveries out of order": sum(
            a["sequence"] > b["sequence"] for (_, a), (_, b) in itertools.pairwise(posts)
        ),
        "tries with another id or body": sum(len(forms) > 1 for forms in bodies.values()),
        "commands run twice": sum(count > 1 for count in ran.values()),
        "commands called done but not run": sum(
            "ok" in told and not ran[text] for text, told in record.outcomes.items()
        ),
        "replies to the wrong caller": record.wrong_replies,
    }
    if plan.link == "control":  # only this link can replay
        counts["chats never seen"] = sum(f"chat {number}" not in heard for number in range(plan.chats))
    return counts
