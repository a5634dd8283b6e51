"""The baseline with no server: one_process.py MODEL FOLDER build < passages, or one_process.py MODEL FOLDER PROMPT."""

import json
import sys

import lancedb
from sentence_transformers import SentenceTransformer

model = SentenceTransformer(sys.argv[1], device="cpu").float()
database = lancedb.connect(sys.argv[2])
if sys.argv[3] == "build":
    texts = json.load(sys.stdin)
    vectors = model.encode(texts, normalize_embeddings=True)
    database.create_table(
        "passages", [{"text": text, "vector": vector} for text, vector in zip(texts, vectors, strict=True)]
    )
else:
    for prompt in sys.argv[3:]:
        nearest = database.open_table("passages").search(model.encode(prompt, normalize_embeddings=True)).limit(40)
        print(json.dumps("\n".join(row["text"] for row in nearest.to_list())))
