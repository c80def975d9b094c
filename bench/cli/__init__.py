"""Arguments and terminal output. Heavy libraries are imported inside the commands."""
