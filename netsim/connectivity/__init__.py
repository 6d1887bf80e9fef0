"""Links that are watched without any frames: samples, outages, and the graph that they form."""
