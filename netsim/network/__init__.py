"""The engine of a packet network: it carries out what the layers ask, and tells them what happens."""
