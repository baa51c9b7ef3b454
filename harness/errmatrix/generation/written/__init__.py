"""Turning cases into minimal repros: survey, shrink, confirm.

Hypothesis tells failures apart by type and line, not by message, and stops soon after the first. So a survey runs its
draws in all environments and groups them by signature, and one `find` for each signature shrinks it. Bad indices come
from fixed classes, because shrinking a free integer toward a segfault is flaky, while a far one crashes every time.
"""
