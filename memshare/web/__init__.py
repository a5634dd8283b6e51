"""The viewer: pages that are rendered here, from the same operations as the command line."""
