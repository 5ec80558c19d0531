"""The text job and the anonymizer, each beside what stock parts give."""

import importlib
import logging

from workload import new_study

from firstlight.core.posts import Content
from firstlight.core.settings import Settings
from firstlight.jobs import ingest, nightly
from firstlight.models.encoder import Encoder
from firstlight.processing.profiles import build_pipeline

STOCK_MODEL = "FacebookAI/roberta-base"
STOCK_MODELS = 4  # one for each of depression, stress, anxiety and suicide risk


def firstlight(texts, folder, options, warm_with=("Warming up.",)):
    """From a posts file to scores in Postgres: gate, seal, land, anonymize, score, store."""
    settings, posts = new_study(folder, texts)
    pipeline = build_pipeline(settings)
    pipeline.process(list(map(Content, warm_with)))
    importlib.import_module("great_expectations")  # like the models, it loads once for a night

    def job():
        ingest.ingest(settings, posts)
        return nightly.run_nightly(settings, pipeline=pipeline).states["scored"]

    return job


def without_models(texts, folder, options):
    """The same job, with the models' outputs for these posts worked out before the clock starts."""
    run, answers = Encoder._run, {}

    def recall(encoder, windows):
        keys = [(id(encoder), *window.ids) for window in windows]
        for key, window in zip(keys, windows, strict=True):
            if key not in answers:
                answers[key] = run(encoder, window)
        return [answers[key] for key in keys]

    Encoder.logits = recall
    return firstlight(texts, folder, options, warm_with=set(texts))


def presidio(spacy_model):
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine
    from presidio_anonymizer import AnonymizerEngine
    from tldextract import tldextract

    logging.getLogger("presidio-analyzer").setLevel(logging.ERROR)
    tldextract.TLD_EXTRACTOR.suffix_list_urls = ()  # its bundled list, and no download
    engine = SpacyNlpEngine(models=[{"lang_code": "en", "model_name": spacy_model}])
    analyzer, anonymizer = AnalyzerEngine(nlp_engine=engine), AnonymizerEngine()
    return lambda text: anonymizer.anonymize(text, analyzer.analyze(text, "en")).text


def stock(texts, folder, options):
    """Presidio, then one roberta-base pipeline for each condition. It stores nothing."""
    from firstlight.models.quiet import transformers

    anonymize = presidio(options.spacy_model)
    # The heads are untrained, which costs the same time.
    models = [
        transformers.pipeline("text-classification", STOCK_MODEL) for _ in range(STOCK_MODELS)
    ]

    def job(texts=texts):
        anonymized = [anonymize(text) for text in texts]
        return min(len(model(anonymized, truncation=True, max_length=512)) for model in models)

    job(texts[:2])
    return job


def tuned(texts, folder, options):
    """The same, with ONNX Runtime in int8 and length-sorted batches."""
    import onnxruntime
    import torch
    from onnxruntime.quantization import quantize_dynamic

    from firstlight.models.quiet import transformers

    anonymize = presidio(options.spacy_model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(STOCK_MODEL)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(STOCK_MODEL)
    example = tokenizer(
        ["A short one.", "A somewhat longer one."], padding=True, return_tensors="pt"
    )
    names = ["input_ids", "attention_mask"]
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    inputs = tuple(example[name] for name in names)
    exact, int8 = folder / "exact.onnx", folder / "int8.onnx"
    torch.onnx.export(model, inputs, exact, input_names=names, dynamic_axes=axes, dynamo=False)
    logging.disable(logging.WARNING)
    quantize_dynamic(exact, int8)
    sessions = [onnxruntime.InferenceSession(int8) for _ in range(STOCK_MODELS)]

    def job(texts=texts):
        anonymized = sorted((anonymize(text) for text in texts), key=len)
        batches = [
            dict(
                tokenizer(part, padding=True, truncation=True, max_length=512, return_tensors="np")
            )
            for part in (anonymized[start : start + 8] for start in range(0, len(texts), 8))
        ]
        return min(sum(len(each.run(None, batch)[0]) for batch in batches) for each in sessions)

    job(texts[:2])
    return job


def anonymizer(texts, folder, options):
    """Cleaning and anonymizing alone."""
    preparer = build_pipeline(Settings.load()).preparer
    preparer.prepare([Content("Warming up.")])
    return lambda: len(preparer.prepare([Content(text) for text in texts]))


def presidio_alone(texts, folder, options):
    anonymize = presidio(options.spacy_model)
    anonymize("Warming up.")
    return lambda: len([anonymize(text) for text in texts])
