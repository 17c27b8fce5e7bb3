"""Turning figures into the words and meters that the views draw."""
