"""The entry point: gathers the commands, and turns errors into one line and an exit status."""

import codecs
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

import typer

from lampi.errors import InputError, LampiError
from lampi.files import printable
from lampi.one_off import one_off

_COMMANDS = ("run", "trace", "inspect", "label", "learn", "refine", "evaluate", "query", "convert", "plugins")
_INTERRUPTED = 130
_SPELLINGS = {"λ": "lambda", "π": "pi", "ρ": "rho", "τ": "tau", "∞": "inf", "→": "->", "←": "<-", "█": "#"}


def _application(arguments: Sequence[str]) -> typer.Typer:
    """Each command is a module that holds a function, or a group of commands, of its own name."""
    application = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
    application.callback(help="Image sequences in; beliefs you can question out.")(lambda: None)
    for name in [name for name in _COMMANDS if name in arguments[:1]] or _COMMANDS:
        command = getattr(importlib.import_module(f"lampi.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            application.add_typer(command, name=name, no_args_is_help=True)
        else:
            application.command(name)(command)
    return application


def _spell(error: UnicodeError) -> tuple[str, int]:
    """Stand in for a character that the encoding of standard output lacks, as cp1252 lacks λ."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _SPELLINGS.get(character, ascii(character)[1:-1] if character.isalnum() else "?"), error.start + 1


@one_off()
def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. The status is 0, 1 for a failed run, or 2 for bad usage or input."""
    arguments = sys.argv[1:] if arguments is None else arguments
    codecs.register_error("lampi.spell", _spell)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="lampi.spell")
    try:
        typer.main.get_command(_application(arguments))(arguments, prog_name="lampi")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (LampiError, OSError) as error:
        print(*map(printable, f"lampi: {error}".split("\n")), sep="\n", file=sys.stderr)
        return 2 if isinstance(error, InputError | FileNotFoundError | IsADirectoryError) else 1
    return 0


def start() -> None:
    """The installed program. SIGTERM is handled like Ctrl-C, so that no recorded frame is lost."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = main()
    if sys.argv[1:2] in (["trace"], ["inspect"]):  # they run no plugin, whose files might still need closing
        gc.freeze()  # Python's last collection of garbage would take a tenth of the time
    sys.exit(status)
