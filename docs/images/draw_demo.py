"""Draws demo.svg from what `acerto demo` really prints.

python docs/images/draw_demo.py
"""

import os
import re
import subprocess
import sys
import tempfile
from html import escape
from pathlib import Path

COLUMNS, WIDTH, HEIGHT, MARGIN = 80, 8.4, 19, 22
COLOURS = {"31": "#ff7b72", "32": "#56d364", "33": "#e3b341", "36": "#6cc7f0", "2": "#8b949e", "1": "#ffffff"}
FONTS = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace"


def printed():
    env = {**os.environ, "FORCE_COLOR": "1", "NO_COLOR": "", "PYTHONUTF8": "1"}
    with tempfile.TemporaryDirectory() as folder:
        out = subprocess.check_output([sys.executable, "-m", "acerto", "demo"], cwd=folder, env=env)
    return ["\x1b[2m$ \x1b[0m\x1b[1macerto demo\x1b[0m", "", *out.decode().splitlines()]


def drawn(line, y):
    """Each run of words is pinned to its columns, so tables line up whichever font the reader has."""
    codes, column = set(), 0
    for code, text in re.findall(r"\x1b\[(\d+)m|([^\x1b]+)", line):
        codes = set() if code == "0" else codes | {code}
        fill = next((colour for name, colour in COLOURS.items() if name in codes), "#d1d7e0")
        weight = ' font-weight="bold"' if "1" in codes else ""
        for words in re.finditer(r"\S+( \S+)*", text):
            x, length = MARGIN + (column + words.start()) * WIDTH, len(words[0]) * WIDTH
            yield f'<text x="{x:.1f}" y="{y}" textLength="{length:.1f}" fill="{fill}"{weight}>{escape(words[0])}</text>'
        column += len(text)


def main():
    lines = printed()
    width, height = round(COLUMNS * WIDTH + 2 * MARGIN), len(lines) * HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="{FONTS}" font-size="14" role="img">',
        "<title>The output of acerto demo</title>",
        f'<rect width="{width}" height="{height}" rx="10" fill="#0d1117"/>',
        *(part for row, line in enumerate(lines) for part in drawn(line, MARGIN + row * HEIGHT + 14)),
        "</svg>\n",
    ]
    Path(__file__).with_name("demo.svg").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
