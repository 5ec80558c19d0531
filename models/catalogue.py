"""The base models that the profiles use unless the settings name others."""

from firstlight.models.hub import Base

SMOLVLM = Base(
    name="HuggingFaceTB/SmolVLM-256M-Instruct", revision="d039ab0d4b9311b617e8ffec1d06c8464364aeb3"
)
LLAVA = Base(name="llava-hf/llava-1.5-7b-hf", revision="b234b804b114d9e37bb655e11cbbb5f5e971b7a9")
MIXTRAL = Base(
    name="mistralai/Mixtral-8x7B-Instruct-v0.1", revision="eba92302a2861cdc0098cc54bc9f17cb2c47eb61"
)
MISTRAL = Base(name="mistralai/Mistral-7B-Instruct-v0.2")  # offered where Mixtral does not fit
