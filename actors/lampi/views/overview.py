"""What `lampi trace show` prints: a whole run, or one frame of it."""

import shlex
from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table

from lampi.explain.object_episodes import episodes_of
from lampi.explain.provenance import provenance_of
from lampi.explain.why import event_sentences
from lampi.results.lanes import speaker
from lampi.results.result import Result
from lampi.results.wording import counted, decision, spoken
from lampi.store.reader import TraceReader
from lampi.views.beliefs import BeliefBars, belief_bar
from lampi.views.network import NetworkView
from lampi.views.objects import frame_objects, result_heading, run_events, run_objects, speaker_note
from lampi.views.picture import Picture
from lampi.views.text import TROUBLE, text
from lampi.views.timeline import Timeline

_MOST_ROWS = 12


def run_view(trace: TraceReader, node: str) -> Group:
    facts = Table.grid(padding=(0, 2))
    for name, fact in _facts(trace):
        facts.add_row(text((name, "dim")), text(fact))
    whose = "" if trace.object_id is None else f", object {trace.object_id}"
    parts: list[RenderableType] = [text((f"{trace.path}{whose}", "bold")), facts]
    if not (span := trace.span):
        return Group(*parts)
    if len(span) == 1:
        return Group(*parts, "", frame_view(trace, trace[span[0]], None, None))
    parts += ["", Timeline(trace, node, span)]
    if trace.model.objects:
        parts += [*run_objects(trace), *run_events(trace)]
    decisions, total = Table.grid(padding=(0, 2)), len(trace)
    counts = trace.decision_counts() if trace.model.rules and not trace.model.objects else []
    for interpretation, advice, count in counts[:_MOST_ROWS]:
        decisions.add_row(
            text(decision(interpretation, advice)), belief_bar(count / total, 16), counted(count, "frame")
        )
    events = Table.grid(padding=(0, 2))
    for kind, subject, count, first in trace.event_counts()[:_MOST_ROWS]:
        if kind == "uncalled":
            events.add_row(text(f"calls of {subject}"), f"{total - count:,} of {counted(total, 'frame')}")
            continue
        what = text(
            (kind, TROUBLE),
            f" the bins of {subject}" if kind == "outside" else f" of {subject}" * bool(subject),
        )
        events.add_row(what, f"{counted(count, 'time')}, first at frame {first}")
    parts += [part for table in (decisions, events) if table.rows for part in ("", table)]
    target = shlex.quote(str(trace.path)) + f" --object {trace.object_id}" * (trace.object_id is not None)
    hint = f"Next: lampi inspect {target}, or lampi trace why {target} --frame {span[-1]}"
    hint += "; add --object ID to ask about one" * bool(trace.model.objects and trace.object_id is None)
    return Group(*parts, "", text((hint, "dim")))


def frame_view(trace: TraceReader, result: Result, node: str | None, picture: Picture | None) -> Group:
    parts: list[RenderableType] = [result_heading(result)]
    parts += [text((sentence, TROUBLE)) for sentence in event_sentences(result)]
    if picture:
        parts += ["", picture]
    parts += [*frame_objects(result), "", *speaker_note(trace.layout, result, node, "--object names another")]
    if node:
        return Group(*parts, BeliefBars({node: trace.layout.belief(result.propagation.beliefs, node)}))
    parts.append(NetworkView(trace.layout, result))
    values = Table.grid(padding=(0, 2))
    for name, value in result.values.items():
        values.add_row(text((name, "dim")), text(spoken(value)))
    if len(scores := result.propagation.scores) > 1 and not result.crowd:
        parts += ["", text(f"This is the best of {len(scores)} candidates: {', '.join(map(spoken, scores))}")]
    return Group(*parts, "", values) if values.rows else Group(*parts)


def run_record(trace: TraceReader) -> dict[str, Any]:
    decisions = ("interpretation", "advice", "frames")
    events = ("kind", "subject", "count", "first_frame")
    return {
        **trace.header,
        "frames": len(trace),
        "first_frame": min(trace.span[:1], default=None),
        "last_frame": min(trace.span[-1:], default=None),
        "network": trace.model.name,
        "nodes": {name: node.states for name, node in trace.layout.nodes.items()},
        "decisions": [dict(zip(decisions, row, strict=True)) for row in trace.decision_counts()],
        "events": [dict(zip(events, row, strict=True)) for row in trace.event_counts()],
        "summary": trace.summary,
        **(_objects_record(trace) if trace.model.objects else {}),
    }


def _objects_record(trace: TraceReader) -> dict[str, Any]:
    episodes = episodes_of(trace, trace, None) if trace.model.rules else ()
    return {
        "object": trace.object_id,
        "objects": [life._asdict() for life in trace.lives(trace.object_id)],
        "episodes": [episode for episode in episodes if episode.what],
    }


def frame_record(trace: TraceReader, result: Result, node: str | None) -> dict[str, Any]:
    measured = (provenance_of(trace.layout, name, result) for name in trace.layout.nodes)
    return result.as_record() | {
        "beliefs": {node: trace.layout.belief(result.propagation.beliefs, node)} if node else result.beliefs,
        "findings": {measurement.name: measurement for measurement in measured if measurement},
        "values": result.values,
        "log_evidence": result.propagation.log_evidence,
        "events": result.events,
        **({"object": speaker(trace.layout, result, node)} if result.crowd else {}),
    }


def _facts(trace: TraceReader) -> Iterator[tuple[str, str]]:
    header, span, model = dict(trace.header), trace.span, trace.model
    plugins, options = header.pop("plugins", ()), header.pop("options", {})
    frames = counted(len(trace), "frame")
    if span:
        frames += f", from {span[0]} to {span[-1]}"
        first, last = trace[span[0]], trace[span[-1]]
        if not header.pop("table", False) or first.source == last.source:  # each sequence has its own clock
            frames += f", over {last.time - first.time:.1f} s"
    yield "run", frames + (" (not finished)" if trace.summary is None else "")
    yield from ((name, spoken(value)) for name, value in (header | options).items() if value)
    size = f"{counted(len(model.nodes), 'node')}, {counted(len(model.rules), 'rule')}"
    yield "network", f"{model.name or 'unnamed'}: {size}"
    if plugins:
        yield "plugins", ", ".join(plugin["name"] for plugin in plugins)
