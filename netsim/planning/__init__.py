"""Where to put radios, and which way to go, so that links hold."""
