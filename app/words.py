"""What participants read about conditions, scopes and help. None of it diagnoses."""

CONTACTS = (
    "If you are in danger right now, call your local emergency number.",
    "https://findahelpline.com lists free, confidential helplines in your country.",
    "Tell an adult you trust, such as a parent, teacher, counsellor or doctor.",
)

TOPICS = {
    "suicide_risk": "Very hard thoughts",
    "self_harm": "Hurting yourself",
    "abuse": "Feeling unsafe",
    "depression": "Low mood",
    "anxiety": "Worry",
    "stress": "Pressure",
}

NOTICED = {
    "suicide_risk": "Some of this sounds as if life feels too heavy right now. You deserve "
    "support, and you do not have to hold this alone.",
    "self_harm": "Some of this sounds as if you have been hurting yourself, or want to. You are "
    "not in trouble, and you deserve care.",
    "abuse": "Some of this sounds as if someone is hurting or frightening you. That is not your "
    "fault, and there are people who can help.",
    "depression": "Some of this sounds as if you have been feeling low. That can be exhausting, "
    "and it often helps to tell someone.",
    "anxiety": "Some of this sounds as if worry is taking up a lot of room. Many people feel "
    "this way, and there are things that help.",
    "stress": "Some of this sounds as if you are under a lot of pressure. It is all right to ask "
    "for a break, or for a hand.",
}

SCOPES = {
    "text": ("Words", "A computer reads the words of posts and check-ins."),
    "images": ("Pictures", "A computer describes pictures, and reads any words in them."),
    "faces": ("Expressions", "It may also describe the expression on a face. No face is kept."),
    "voice": ("Voice and video", "A computer listens to clips, and writes down what is said."),
    "review": (
        "A person may follow up",
        "If posts look worrying, a trained reviewer may read them with names taken out, find out "
        "who wrote them, and get in touch. Without this, nobody is told.",
    ),
    "training": ("Improving the models", "Posts may be used to make this study's models better."),
}
