"""Switch off the usage reports of the libraries that fetch, export and run the embedding model.

Importing this module does it, for this process and its children. The libraries read these variables once, as they
load, so a module that uses one of them must import this one first.
"""

import os

os.environ.update(
    # ONNX Runtime would store a device id and upload events to Microsoft. Its `disable_telemetry_events()` is no use,
    # since importing it already records the first event. See Privacy.md in its package.
    ORT_DISABLE_TELEMETRY="1",
    # Hugging Face's client would name torch's version and the user's coding agent in each request, and make one more
    # request to learn how to recognise agents. transformers obeys the same variable.
    HF_HUB_DISABLE_TELEMETRY="1",
    # hf_xet, which downloads for that client, would report on each transfer.
    HF_XET_TELEMETRY_ENABLED="0",
)
