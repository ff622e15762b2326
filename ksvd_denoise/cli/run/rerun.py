"""The command that denoises one file again in the same way, for a user to paste into a shell."""

import os
import re
import shlex
from dataclasses import fields
from pathlib import Path

from ..options import PROGRAM, Options, flag
from ..places import is_pipe
from ..plan.plan import Job
from ..values import Level

# These say where files go and how the work is run. Any other option that is not a path shapes the result.
_NOT_REPEATED = {
    *("paths", "crop", "format", "recursive", "sequence", "shared_dictionary"),
    *("force", "skip_existing", "threads", "scheduler", "quiet"),
}
_LIVE_IN_WINDOWS_QUOTES = '[%!$`"\u201c-\u201e]'  # to cmd, or to PowerShell


def command_for(job: Job, options: Options) -> str:
    """Without an output. It names no folder, since a report may be sent to others."""
    words = [PROGRAM]
    for field in fields(options):
        value = getattr(options, field.name)
        if field.name not in _NOT_REPEATED and value not in (None, field.default) and not isinstance(value, Path):
            words += [flag(field.name)] if value is True else [flag(field.name), _text_of(value)]
    for name in ("dictionary", "mask"):
        if path := getattr(options, name):
            words += [flag(name), _name_of(path) or name.upper()]
    return " ".join([*words, (not is_pipe(job.source) and _name_of(job.source)) or "INPUT"])


def _text_of(value: object) -> str:
    if isinstance(value, Level):
        return "auto" if value.amount is None else f"{value.amount:.12g}{'%' * value.percent}"
    return shlex.quote(str(value))


def _name_of(path: Path) -> str | None:
    """Quoted for this system's shells. None if that cannot be done safely, or cannot be shown on a page."""
    name = f"./{path.name}" if path.name.startswith(("-", "=")) else path.name  # zsh expands =name
    if not name.isprintable():
        return None
    if os.name == "nt":
        return None if re.search(_LIVE_IN_WINDOWS_QUOTES, name) else f'"{name}"'
    return shlex.quote(name)
