"""Robots that a user's code drives: their motion, their messages and their measures."""
