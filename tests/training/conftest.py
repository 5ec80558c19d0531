import json

import pytest
from study import write_lines

from firstlight.training import corpus


@pytest.fixture
def data(tmp_path):
    """Every set in miniature: rain is the positive class, and sunshine the negative."""
    rows = [
        {
            "split": split,
            "text": f"{split} {number}: {'cold rain all day' if bad else 'warm sunshine [NAME]'}",
            **dict.fromkeys(["stress", "depression", "suicide_risk"], bad),
            "community": ("anxiety", "ptsd")[number % 4 == 3] if bad else "adhd",
            "depression_severity": "severe" if bad else "minimum",
        }
        for split, count in {"train": 16, "validation": 4, "test": 6}.items()
        for number in range(count)
        for bad in [number % 2]
    ]
    for name in corpus.SOURCES:
        write_lines(tmp_path / "text" / f"{name}.jsonl", rows)
    marks = [
        f"{name},{corpus.post_id(row['text'])},0,99,{row['split']},{label}"
        for name in ("dreaddit", "suicide_watch", "pirina_depression", "short_posts")
        for row in rows
        for label in ["52222 misfewclptvd" if row["stress"] else "00000"]
    ]
    write_lines(tmp_path / "labels" / "passages.csv", marks)
    (tmp_path / "names").mkdir()
    for name in ("wnut17.train", "wnut17.validation", "btc.train"):
        sentence = "I\tO\nsaw\tO\nMaya\tB-PER\nLopez\tI-PER\nand\tO\n@\tB-PER\nkai\tB-PER\n\n"
        (tmp_path / "names" / f"{name}.conll").write_text(sentence * 120)
    (tmp_path / "names" / "presidio_synthetic.json").write_text(json.dumps([]))
    return tmp_path
