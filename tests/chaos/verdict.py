"""What a run sets out to do, what it saw, and the promises that this shows broken."""

import itertools
import math
from collections import Counter, defaultdict

import attrs


@attrs.frozen
class Plan:
    link: str
    seed: int
    chats: int = 0
    commands: int = 0
    kills: int = 0
    tactics: tuple = ()  # the greedy agent's
    seconds: float = 0  # for each of them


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
    rounds: list = attrs.Factory(list)  # beside a greedy agent


@attrs.define
class Round:
    """What the others met while the greedy agent tried one thing."""

    tactic: str
    replies: list = attrs.Factory(list)  # seconds for each; infinite for one that failed
    revocations: list = attrs.Factory(list)  # likewise
    contexts_lost: int = 0
    contexts_excused: int = 0  # lost while other programs had every core
    peak_megabytes: float = 0
    told: dict = attrs.Factory(dict)  # how often the greedy agent got each answer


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
    if plan.link != "mod":  # the others catch up
        counts["chats never seen"] = sum(f"chat {number}" not in heard for number in range(plan.chats))
    return counts


def starvation(rounds):
    return {
        "rounds in which the greedy agent did nothing": sum(not each.told for each in rounds),
        "rounds with a reply that took over 1 s": sum(
            max(each.replies, default=math.inf) > 1 for each in rounds
        ),
        "rounds in which the owner could not revoke within 2 s": sum(
            max(each.revocations, default=math.inf) > 2 for each in rounds
        ),
        "rounds with a chat that lost its context": sum(each.contexts_lost > 0 for each in rounds),
        "rounds with the daemon over 200 MB": sum(each.peak_megabytes > 200 for each in rounds),
    }
