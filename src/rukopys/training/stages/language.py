"""Training the language models: an n-gram model or an LSTM, and two small n-gram models."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from rukopys.arrays import ByteArray, FloatArray, IntArray
from rukopys.checkout import get_current_commit
from rukopys.decoding.decoders import get_lstm_state_size
from rukopys.decoding.ngram import MAX_ORDER, NgramModel, extract_ngrams, score_ngrams
from rukopys.errors import DatasetError
from rukopys.models.manifest import (
    FORMULA_LANGUAGE_MODEL,
    TRIGRAM_LANGUAGE_MODEL,
    Manifest,
    has_component,
)
from rukopys.text.tokens import UNKNOWN_TOKEN, encode_tokens
from rukopys.training import kneser_ney
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext
from rukopys.training.data.corpus import Corpus, collect_formula_corpora, join_label_texts
from rukopys.training.device import is_main_process
from rukopys.training.fitting import fit_component, initialize_network
from rukopys.training.model_output import prepare_output, save_component, write_manifest
from rukopys.training.onnx_export import ExampleInput, export_onnx
from rukopys.training.tasks.language import CPU_BATCH_SHAPE, GPU_BATCH_SHAPE, LanguageModelTask

logger = logging.getLogger(__name__)

_MAX_VALIDATION_LENGTH = 50_000  # characters
_MIN_MIXTURE_WEIGHT = 0.05
_MIN_START_WEIGHT = 0.5  # so that a few pages do not displace the rest of the language
_FORMULA_MODEL = Manifest("ngram", {"grams": 150_000})
_MIN_FORMULA_LENGTH = 500  # characters; with fewer, the starting formula model is kept


def prepare_manifest(context: TrainingContext) -> Manifest:
    return _extend_alphabet(context.get_start_manifest("language"), context.corpora)


def train_component(context: TrainingContext, manifest: Manifest, config: TrainingConfig) -> None:
    if not context.corpora and not manifest.training_runs:
        message = "no text for a language model; dictations are excluded"
        raise DatasetError(f"{context.data_directory}: {message}")
    text = join_label_texts(context.splits.validation, context.script)[:_MAX_VALIDATION_LENGTH]
    if manifest.architecture == "lstm":
        _train_lstm(context, manifest, encode_tokens(text, manifest.alphabet), config)
    elif is_main_process():
        model = _train_ngram(context, "language", manifest, context.corpora, text)
        directory = context.get_output_directory("language")
        trigrams = model.truncate(3)
        trigrams.save(directory / f"{TRIGRAM_LANGUAGE_MODEL}.safetensors")
        trigram_manifest = Manifest("ngram", {"grams": len(trigrams.ngrams)}, manifest.alphabet)
        trigram_manifest.write(directory, TRIGRAM_LANGUAGE_MODEL)
    if is_main_process() and context.get_output_directory("language") == context.output_directory:
        _train_formula_model(context)


def _extend_alphabet(manifest: Manifest, corpora: list[Corpus]) -> Manifest:
    """Add the most frequent new characters that fit in a byte."""
    frequencies: Counter[str] = Counter()
    for corpus in corpora:
        sample = corpus.text[:: 1 + len(corpus.text) // 1_000_000]
        frequencies.update({key: count / len(sample) for key, count in Counter(sample).items()})
    new = "".join(key for key, _ in frequencies.most_common() if key not in manifest.alphabet)
    return replace(manifest, alphabet=(manifest.alphabet + new)[: UNKNOWN_TOKEN - 1])


def _train_formula_model(context: TrainingContext) -> None:
    corpora = collect_formula_corpora(context.splits, context.assets)
    directory = context.get_start_directory("language")
    manifest = _FORMULA_MODEL
    if context.start_directory and has_component(directory, FORMULA_LANGUAGE_MODEL):
        manifest = Manifest.read(directory, FORMULA_LANGUAGE_MODEL)
    elif context.start_directory and not context.assets:
        return  # the starting model reads formulas with its one language model, which knows more
    if sum(len(corpus.text) for corpus in corpora) >= _MIN_FORMULA_LENGTH:
        text = join_label_texts(context.splits.validation, context.script, ["formula"])
        manifest = _extend_alphabet(manifest, corpora)
        _train_ngram(context, FORMULA_LANGUAGE_MODEL, manifest, corpora, text)


def _train_ngram(
    context: TrainingContext,
    component: str,
    manifest: Manifest,
    corpora: list[Corpus],
    validation_text: str,
) -> NgramModel:
    parts = [kneser_ney.estimate_model(encode_tokens(c.text, manifest.alphabet)) for c in corpora]
    weights: FloatArray = np.array([corpus.weight for corpus in corpora])
    validation = extract_ngrams(encode_tokens(validation_text, manifest.alphabet))
    has_text = context.assets and context.assets.prose_paths
    if context.start_directory and manifest.training_runs and not has_text:
        # The starting model stands in for the prose that it was estimated from. How much the new
        # text should outweigh it depends on their difference, so the weights are fitted.
        start_path = context.get_start_directory("language") / f"{component}.safetensors"
        parts.append(kneser_ney.infer_frequencies(NgramModel.load(start_path)))
        weights = _fit_mixture_weights(parts, validation)
    model = kneser_ney.mix_models(parts, list(weights / weights.sum()), manifest.config["grams"])
    prepare_output(context)
    directory = context.get_output_directory("language")
    model.save(directory / f"{component}.safetensors")
    perplexity = float(np.exp(-score_ngrams(model, validation).mean()))
    message = "%s: %d n-grams up to order %d; perplexity %.2f"
    logger.info(message, component, len(model.ngrams), MAX_ORDER, perplexity)
    run = {
        "data": {corpus.name: len(corpus.text) for corpus in corpora},
        "commit": get_current_commit(),
        "best": {"perplexity": round(perplexity, 3)},
    }
    write_manifest(directory, component, manifest, [run])
    return model


def _fit_mixture_weights(parts: list[kneser_ney.CorpusModel], ngrams: IntArray) -> FloatArray:
    """Maximize the likelihood of `ngrams` by expectation-maximization. The start is last."""
    probabilities = np.exp([score_ngrams(part.model, ngrams) for part in parts])
    weights = np.ones((len(parts), 1))
    for _ in range(20):
        joint = weights * probabilities
        weights = (joint / joint.sum(axis=0)).mean(axis=1, keepdims=True)
    return weights.ravel().clip([_MIN_MIXTURE_WEIGHT] * (len(parts) - 1) + [_MIN_START_WEIGHT])


def _train_lstm(
    context: TrainingContext, manifest: Manifest, validation: ByteArray, config: TrainingConfig
) -> None:
    network = initialize_network(context, "language", manifest, config.seed)
    runs = []
    if corpora := [encode_tokens(corpus.text, manifest.alphabet) for corpus in context.corpora]:
        # At its full mixture weight, a small corpus would be memorized.
        weights = np.array([corpus.weight * len(corpus.text) ** 0.5 for corpus in context.corpora])
        shape = GPU_BATCH_SHAPE if torch.cuda.is_available() else CPU_BATCH_SHAPE
        task = LanguageModelTask(corpora, weights / weights.sum(), validation, shape)
        runs = fit_component(
            context, "language", manifest, network, lambda _: task, config, uses_silver=False
        )

    def export_step(path: Path) -> None:
        inputs = {
            "tokens": ExampleInput(torch.zeros(3, dtype=torch.int64), (0,)),
            "state": ExampleInput(torch.zeros(3, get_lstm_state_size(manifest)), (0,)),
        }
        export_onnx(network.get_submodule("step"), inputs, path.with_stem("language-step"))

    save_component(context, "language", manifest, runs, network, export_step)
