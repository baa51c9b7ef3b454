"""Scoring an outcome from 0 to 100 by named, mechanical checks."""
