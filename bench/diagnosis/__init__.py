"""Why a pipeline fails: its errors, the factors behind them, and the photos to turn away."""
