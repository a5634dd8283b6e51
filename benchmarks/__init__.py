import os

# As in the server. These are read when the libraries are imported.
os.environ.update(LANCEDB_LOG="error", OPENBLAS_NUM_THREADS="1")
