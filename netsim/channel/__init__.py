"""Positions to a link's gain: path loss, walls, shadowing and fading."""
