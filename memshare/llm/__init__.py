"""Ask a language model, within the daily cap, and the back ends that do so."""
