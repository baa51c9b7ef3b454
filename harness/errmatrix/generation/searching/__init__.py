"""The joint search: Hypothesis draws whole calls from a seed, and shrinks those that show a defect.

A round trip for each draw would be too slow, so a round of draws is one job, and one run of Hypothesis with a seed of
its own. To shrink a draw, its round is drawn again, and only from that draw on is anything run.
"""
