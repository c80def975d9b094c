"""The stored result format."""
