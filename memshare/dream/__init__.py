"""Nightly consolidation: the phases plan changes on a snapshot, and the safeguards commit them."""
