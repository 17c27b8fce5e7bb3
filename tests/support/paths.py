"""Where the tests find the checkout's files."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
