"""A command line with places for a trial's values."""

import glob
import os
import re
import shutil
import warnings
from collections.abc import Callable, Collection, Sequence

BUILT_IN = "number", "directory"

_BYTES_THAT_TELL_A_SCRIPT = 128


class Template:
    """Only a known `{name}` is a place, so awk's and JSON's braces need no escaping.

    `{{name}}` stands for the text `{name}`. What is filled in is never read again.

    Attributes:
        names: The places that the arguments have.
    """

    def __init__(self, arguments: Sequence[str], parameters: Collection[str]) -> None:
        self._arguments = arguments
        known = "|".join(map(re.escape, [*parameters, *BUILT_IN]))
        self._place = re.compile(rf"\{{(?P<text>\{{(?:{known})\}})\}}|\{{(?P<name>{known})\}}")
        found = (match for each in arguments for match in self._place.finditer(each))
        self.names = {match["name"] for match in found if match["name"]}
        start = self._place.split(arguments[0])[0]
        # A program's name may have a place, but so does a whole command line that was quoted.
        if start == arguments[0] or (" " in start and not glob.glob(f"{glob.escape(start)}*")):
            _check_program(arguments[0])
        rest = " ".join(self._place.sub("", each) for each in arguments)
        unknown = dict.fromkeys(re.findall(r"(?<![${])\{[^\W\d][\w.-]*\}", rest))
        if unused := [f"{{{name}}}" for name in parameters if name not in self.names]:
            warnings.warn(
                f"No argument has {', '.join(unused)}, so the program never sees that parameter.",
                stacklevel=2,
            )
        if unknown:
            warnings.warn(
                f"{', '.join(unknown)} names no parameter, and is passed as it stands.",
                stacklevel=2,
            )

    def fill(self, value_of: Callable[[str], object]) -> list[str]:
        """The arguments for one trial."""
        return [
            self._place.sub(lambda match: match["text"] or str(value_of(match["name"])), each)
            for each in self._arguments
        ]


def _check_program(program: str) -> None:
    if (path := shutil.which(program)) is None:
        if not os.path.isfile(program):
            hint = " Give each argument as a word of its own." if " " in program else ""
            raise ValueError(f"There is no program {program!r}.{hint}")
        if os.access(program, os.X_OK):
            raise ValueError(f"{program!r} is not on the PATH. Write ./{program}.")
        raise ValueError(f"{program!r} is not executable. Use chmod +x, or name its interpreter.")
    if os.access(path, os.R_OK):
        with open(path, "rb") as file:
            head = file.read(_BYTES_THAT_TELL_A_SCRIPT)
        if not head.startswith(b"#!") and b"\0" not in head:
            raise ValueError(f"{program!r} has no #! line. Add one, or name its interpreter.")
        named = re.match(rb"#![ \t]*(/[^ \t\n]*)[ \t\n]", head)  # with any stray carriage return
        if named and not os.path.exists(named[1]):
            raise ValueError(f"{program!r} needs {os.fsdecode(named[1])!r}, which does not exist.")
