"""What a run sets out to do, what it saw, and the promises that this shows broken."""

import itertools
from collections import Counter, defaultdict

import attrs


@attrs.frozen
class Plan:
    link: str
    seed: int
    chats: int
    commands: int
    kills: int


@attrs.define
class Record:
    """What each party saw."""

    watched: list = attrs.Factory(list)  # chat events that a client was shown
    journalled: list = attrs.Factory(list)  # chat events in the journal at the end
    posts: list = attrs.Factory(list)
    ran: list = attrs.Factory(list)
    outcomes: dict = attrs.Factory(dict)  # for each command, what every repeat of its key was told
    wrong_replies: int = 0
    faults: Counter = attrs.Factory(Counter)
    megabytes: list = attrs.Factory(list)  # after a tenth of the load, and after all of it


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
