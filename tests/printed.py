"""The shell commands that a Markdown page prints."""

import re
import shlex
from collections.abc import Iterator

# An indented block may as well hold a diagram or a formula, so there a command needs such a start.
PROGRAM = re.compile(
    r"(ros2|prap-gaze\S*|gaze_\w+|\.{0,2}/\S+|\S+\.(sh|py)|[A-Z_]+=\S*|colcon|rosdep|rviz2|cargo"
    r"|python3?|pip3?|pixi|git|cd|export|source|sudo|apt|docker|curl|wget|ffmpeg)( \S|$)"
)
BLOCK = re.compile(
    r"^ *```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^ *```|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)",
    re.MULTILINE,
)
# A line goes on after a backslash, and a synopsis also with its next option in brackets.
CONTINUATION = re.compile(r"\\\n|\n(?= *\[)")


def commands(page: str) -> Iterator[list[str]]:
    """The words of each command in the page's code blocks, in order."""
    for block in BLOCK.finditer(page):
        is_shell = block["language"] in ("sh", "bash", "shell")
        if block["language"] and block["language"] != "console" and not is_shell:
            continue
        for line in CONTINUATION.sub(" ", block["fenced"] or block["indented"] or "").splitlines():
            line = line.strip().removeprefix("$ ")
            if is_shell or PROGRAM.match(line):
                yield from filter(None, (shlex.split(x, comments=True) for x in line.split(" && ")))
