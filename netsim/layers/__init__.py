"""The contracts of the layers: what a MAC, a routing protocol and an application are told, and what they may do."""
