"""All that a hook imports. Only the standard library is used, and this file imports nothing."""
