"""The Train tab: how well the library's labels were learned."""
