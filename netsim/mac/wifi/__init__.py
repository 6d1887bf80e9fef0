"""The MAC of IEEE 802.11."""
