"""From an input as the user has it to a distance: fitting, applying, saving, galleries."""
