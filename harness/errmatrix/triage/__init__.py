"""Answering a maintainer: show, try, bisect and explain."""
