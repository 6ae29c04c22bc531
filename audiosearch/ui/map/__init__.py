"""The Map tab: the library as a scatter of similar sounds."""
