"""Re-ranking: distances revised by what the unlabelled gallery looks like."""
