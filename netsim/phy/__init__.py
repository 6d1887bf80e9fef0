"""Radios: their levels, modes, airtimes, error curves and the power that they draw."""
