"""All that lies round the plate: carried on from it, borrowed, generated or photographed."""
