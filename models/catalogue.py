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

SMALL_ENCODER = Base(
    name="intfloat/e5-small-v2", revision="ffb93f3bd4047442299a41ebb6fa998a38507c52"
)
WHISPER = Base(name="openai/whisper-base", revision="e37978b90ca9030d5170a5c07aadb050351a65bb")
PICTURES = Base(name="microsoft/resnet-50", revision="34c2154c194f829b11125337b98c8f5f9965ff19")
FACE_CNN = Base(name="microsoft/resnet-18", revision="65a5785d9156231087c481e0c7dd33a5ff6f7e3e")
FACE_VIT = Base(name="facebook/dinov2-small", revision="ed25f3a31f01632728cabb09d1542f84ab7b0056")
