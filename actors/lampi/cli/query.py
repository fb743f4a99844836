"""`lampi query`: beliefs for one case, or a table of them for a table of cases."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from lampi.cli.options import Overwrite
from lampi.errors import InputError
from lampi.files import check_output, printable
from lampi.inference.limits import MEMORY

if TYPE_CHECKING:
    from lampi.model.model import Model

_MEBIBYTE = 2**20
_WORKS_WITH = {
    "--cases": {"--target", "--output", "--engine", "--stills", "--smooth"},
    "--joint": {"findings", "--target", "--json"},
    "--most-probable": {"findings", "--target", "--json"},
    "--sample": {"findings", "--output"},
    "--blanket": {"--json"},
    "--separated": {"--target", "--given", "--json"},
    "--estimate": {"findings", "--target", "--json"},
    "--why": {"findings", "--target", "--json"},
    "one case": {"findings", "--target", "--json", "--engine", "--trace"},
}


def query(
    network: Annotated[Path, Argument(help="A network file of any format.")],
    findings: Annotated[
        list[str] | None,
        Argument(metavar="[NODE=VALUE]...", help="A state, a number, or a likelihood such as 0.7,0.2,0.1."),
    ] = None,
    evidence: Annotated[
        list[str] | None,
        Option("--evidence", "-e", help="NODE=VALUE, or a UAI evidence file; may be repeated."),
    ] = None,
    do: Annotated[
        list[str] | None,
        Option(metavar="NODE=STATE", help="Set a node, cut from its causes; may be repeated."),
    ] = None,
    target: Annotated[
        list[str] | None, Option("--target", "-t", help="A node to report; may be repeated. Default: all.")
    ] = None,
    cases: Annotated[Path | None, Option(help="A CSV, Excel, Parquet or .evid file of cases.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The table of --cases or --sample. Default: CSV, printed.")
    ] = None,
    stills: Annotated[
        bool, Option("--stills", help="Treat the cases as unrelated, despite their times.")
    ] = False,
    smooth: Annotated[
        bool, Option("--smooth", help="Let each case's beliefs use the later cases too.")
    ] = False,
    joint: Annotated[bool, Option("--joint", help="The joint distribution of the targets.")] = False,
    most_probable: Annotated[
        bool, Option("--most-probable", help="The states of the targets that are most probable together.")
    ] = False,
    sample: Annotated[int | None, Option(metavar="N", min=1, help="Draw cases, given the findings.")] = None,
    blanket: Annotated[str | None, Option(metavar="NODE", help="List this node's Markov blanket.")] = None,
    separated: Annotated[
        str | None, Option(metavar="NODE", help="Whether this node is d-separated from the targets.")
    ] = None,
    given: Annotated[
        list[str] | None, Option(metavar="NODE", help="For --separated; may be repeated.")
    ] = None,
    why: Annotated[bool, Option("--why", help="The reasons for the belief in each target.")] = False,
    estimate: Annotated[
        Literal["weighting", "gibbs"] | None, Option(help="Estimate by simulation, with standard errors.")
    ] = None,
    samples: Annotated[int, Option(help="For --estimate.")] = 100_000,
    seed: Annotated[int, Option(help="For --estimate and --sample.")] = 0,
    engine: Annotated[Literal["compiled", "actors"] | None, Option(help="Default: compiled.")] = None,
    memory: Annotated[float, Option(min=0, help="MiB for messages, before cutset conditioning.")] = MEMORY
    // _MEBIBYTE,
    trace: Annotated[Path | None, Option(help="Record the node tasks' messages, for `lampi trace`.")] = None,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Ask a network for beliefs, given one case or a table of cases."""
    from lampi.cli import query_output
    from lampi.formats.files import names_file
    from lampi.network import load

    stated = [*(findings or ()), *(evidence or ())]
    _refuse_mixtures(
        {"--cases": cases, "--joint": joint, "--most-probable": most_probable, "--estimate": estimate}
        | {"--sample": sample, "--blanket": blanket, "--separated": separated, "--why": why}
        | {"--given": given, "findings": stated, "--target": target, "--output": output, "--engine": engine}
        | {"--trace": trace, "--json": as_json, "--stills": stills, "--smooth": smooth}
    )
    inputs = [network, names_file(network), cases, *stated, *(do or ())]
    if output:
        from lampi.tables.kinds import BELIEFS

        check_output(output, BELIEFS, overwrite or bool(sample), inputs)  # `save` knows its own files
    if trace:
        from lampi.store.writer import TRACE

        check_output(trace, TRACE, overwrite, inputs)
    net, budget = load(network), memory * _MEBIBYTE
    if do:
        net = net.do(read_case(net.model, do))
    if blanket:
        names = net.markov_blanket(blanket)
        print(json.dumps({"markov_blanket": names}) if as_json else "\n".join(map(printable, names)))
        return
    if separated:
        if not target:
            raise InputError("--separated needs a --target")
        apart = net.d_separated(separated, target, given or ())
        print(json.dumps({"d_separated": apart}) if as_json else "d-separated" if apart else "d-connected")
        return
    if cases:
        from lampi.cli.query_table import answers, write_table

        found = answers(net, cases, target or None, engine or "compiled", budget, stills, smooth)
        write_table(found, output, overwrite)
        return
    case = read_case(net.model, stated)
    if sample:
        net.sample(sample, seed, evidence=case).save(output, overwrite=overwrite)
        return
    if why:
        told = [net.why(case, node) for node in target or [net.model.subject]]
        print(
            *(json.dumps(it.as_record()) if as_json else it for it in told), sep="\n" if as_json else "\n\n"
        )
        return
    answer: Any
    if joint:
        answer = net.joint(target or (), case, memory=budget)
    elif most_probable:
        answer = net.most_probable(case, target or None, memory=budget)
    elif estimate:
        answer = net.estimate(case, target or None, estimate, samples=samples, seed=seed)
    else:
        answer = net.query(case, target or None, engine or "compiled", memory=budget)
    if trace:
        query_output.write_trace(net.model, case, trace, network.name, overwrite)
    print(json.dumps(query_output.record(answer)) if as_json else query_output.text(answer))


def _refuse_mixtures(options: Mapping[str, object]) -> None:
    given = [name for name, value in options.items() if value]
    kind = given[0] if given and given[0] in _WORKS_WITH else "one case"
    for name in given:
        if name != kind and name not in _WORKS_WITH[kind]:
            raise InputError(f"{name} cannot be used with {kind}")


def read_case(model: "Model", stated: list[str]) -> dict[str, Any]:
    from lampi.inference.evidence import node_named
    from lampi.tables.cells import read_argument

    case: dict[str, Any] = {}
    for text in stated:
        if "=" in text and not text.endswith(".evid"):
            # A name or a state may itself hold "=", as in Size=>=7.5.
            splits = [(text[:at].strip(), text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]
            name, value = next((each for each in splits if each[0] in model.copies), splits[0])
            found = {name: read_argument(node_named(model, name), value)}
        else:
            found = _read_evidence_file(model, Path(text))
        for name, value in found.items():
            if case.setdefault(name, value) != value:
                raise InputError(f"node {name!r} has two findings: {case[name]} and {value}")
    return case


def _read_evidence_file(model: "Model", path: Path) -> dict[str, Any]:
    from lampi.formats.files import is_evidence_file, read_evidence

    if not is_evidence_file(path):
        raise InputError(f"expected NODE=VALUE or a .evid file, got {str(path)!r}; a table goes with --cases")
    cases = read_evidence(path, model)
    if len(cases) > 1:
        raise InputError(f"{path} holds {len(cases)} cases; give it as --cases")
    return cases[0] if cases else {}
