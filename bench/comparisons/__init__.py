"""Distances with the people behind them, from a pipeline or from a score file."""
