"""Each drill asserts what must hold and returns its figures. Tests run it briefly, benchmarks at length."""
