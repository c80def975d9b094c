"""What a trial works out beside its scores, while its features are at hand."""
