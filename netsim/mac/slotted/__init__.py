"""Protocols that act once per slot, and what runs them."""
