"""The Hermes Intelligence Platform's agent API. Each result is the platform's own JSON."""

from typing import Annotated, Any, Literal

from toolkit import Call, Effect, HttpApi, Param, operation

api = HttpApi(
    url_env="HIP_BASE_URL",
    default_url="http://localhost:3050",
    prefix="/api/v1/agent",
    key_env="HIP_API_KEY",
    default_env={"platform": "HIP_PLATFORM"},
)
lifespan = api.lifespan

Platform = Annotated[str | None, Param(description="Such as reddit or x; this agent's own if left out")]
Markdown = Annotated[str, Param(description="Markdown")]
Query = Annotated[
    dict[str, str | int | float | bool] | None,
    Param(description="Passed through as the query: this route's parameters are not documented"),
]


@operation(effect=Effect.READ)
async def ping(call: Call) -> Any:
    """Check that the platform accepts this agent's key."""
    return await api.request("GET", "/ping")


@operation(effect=Effect.READ)
async def context_pack_get(
    call: Call,
    platform: Platform = None,
    format: Literal["json", "md"] | None = None,  # noqa: A002
) -> Any:
    """Get the context pack for a platform."""
    return await api.request("GET", "/context-pack", {"platform": platform, "format": format})


@operation(effect=Effect.READ)
async def feedback_get(
    call: Call, platform: Platform = None, since: str | None = None, kind: str | None = None
) -> Any:
    """List feedback, newest first. `since` and `kind` are passed through: their forms are not documented."""
    return await api.request("GET", "/feedback", {"platform": platform, "since": since, "kind": kind})


@operation(effect=Effect.READ)
async def examples_get(
    call: Call, platform: Platform = None, status: Literal["approved", "rejected"] | None = None
) -> Any:
    """List examples that were approved or rejected."""
    return await api.request("GET", "/examples", {"platform": platform, "status": status})


@operation(effect=Effect.READ)
async def memory_search(
    call: Call,
    platform: Platform = None,
    tags: Annotated[str | None, Param(description="Passed through: its form is not documented")] = None,
    q: Annotated[str | None, Param(description="What to look for")] = None,
    limit: Annotated[int | None, Param(ge=1)] = None,
) -> Any:
    """Search saved memory. Pinned entries come first."""
    return await api.request("GET", "/memory", {"platform": platform, "tags": tags, "q": q, "limit": limit})


@operation(effect=Effect.READ)
async def signals_get(call: Call, platform: Platform = None, query: Query = None) -> Any:
    """List signals."""
    return await api.request("GET", "/signals", {"platform": platform, **(query or {})})


@operation(effect=Effect.READ)
async def briefs_get(call: Call, platform: Platform = None, query: Query = None) -> Any:
    """List briefs."""
    return await api.request("GET", "/briefs", {"platform": platform, **(query or {})})


@operation(effect=Effect.READ)
async def analytics_get(call: Call, platform: Platform = None, query: Query = None) -> Any:
    """Get analytics."""
    return await api.request("GET", "/analytics", {"platform": platform, **(query or {})})


@operation(effect=Effect.WRITE)
async def memory_save(
    call: Call, title: str, content_md: Markdown, platform: Platform = None, tags: list[str] | None = None
) -> Any:
    """Save an entry to memory."""
    body = {"title": title, "content_md": content_md, "platform": platform, "tags": tags}
    return await api.request("POST", "/memory", body)


@operation(effect=Effect.WRITE)
async def signal_submit(
    call: Call,
    title: str,
    platform: Platform = None,
    external_url: str | None = None,
    community: str | None = None,
    pain_md: Markdown | None = None,
    icp_fit_md: Markdown | None = None,
    confidence: Annotated[float | None, Param(ge=0, le=1, description="0.8 or more alerts people")] = None,
    drafts: Annotated[
        list[Any] | None, Param(description="Passed through: its form is not documented")
    ] = None,
) -> Any:
    """Submit a signal. The answer has its `id`, and `deduped` if the platform had it already."""
    about = {"platform": platform, "title": title, "external_url": external_url, "community": community}
    judged = {"pain_md": pain_md, "icp_fit_md": icp_fit_md, "confidence": confidence, "drafts": drafts}
    return await api.request("POST", "/signals", {**about, **judged})


@operation(effect=Effect.WRITE)
async def brief_submit(call: Call, brief_type: str, raw_markdown: Markdown, platform: Platform = None) -> Any:
    """Submit a brief. `brief_type` is passed through: its values are not documented."""
    body = {"platform": platform, "brief_type": brief_type, "raw_markdown": raw_markdown}
    return await api.request("POST", "/briefs", body)


@operation(effect=Effect.WRITE)
async def signal_status_update(
    call: Call,
    body: Annotated[
        dict[str, Any],
        Param(
            description="Passed through: its fields are not documented. Probably a signal's id and a status"
        ),
    ],
) -> Any:
    """Move a signal on. In order, the statuses are new, in_review, approved or rejected, responded, won."""
    return await api.request("PATCH", "/signals", body)
