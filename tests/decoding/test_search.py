from itertools import product

import numpy as np
import pytest
import torch

from rukopys.decoding.adaptation import adapt_log_probs
from rukopys.decoding.beam_search import BeamConfig, WeightedScorer, run_beam_search
from rukopys.decoding.ctc import align_classes, compute_log_likelihoods
from rukopys.decoding.decoders import BeamDecoder
from rukopys.decoding.hypothesis import Hypothesis
from rukopys.decoding.neural_scorers import AttentionScorer
from rukopys.decoding.ngram import NgramModel, NgramScorer
from rukopys.decoding.scorer_weights import ScorerWeights
from rukopys.models.architectures.storage import build_network
from rukopys.models.backends.torch_backend import TorchNetwork
from rukopys.models.manifest import Manifest
from rukopys.recognition.best_path import find_best_path
from rukopys.recognition.recognizer import RecognizerOutput
from rukopys.text.tokens import encode_tokens
from rukopys.training import kneser_ney

TEXT = " мама мила раму, а рама мала маму " * 3 + "мир та лад "
ALPHABET = "".join(sorted(set(TEXT)))
CLASS_TOKENS = encode_tokens("\0ма ", ALPHABET)
UNPRUNED_BEAM = BeamConfig(10_000, 3, -100, 1000)


@pytest.fixture(scope="module")
def model():
    corpus_model = kneser_ney.estimate_model(encode_tokens(TEXT, ALPHABET))
    return kneser_ney.mix_models([corpus_model], [1], 340)


def sample_log_probs(rng, frame_count):
    return np.log(rng.dirichlet(np.full(4, 0.6), frame_count) + 1e-9).astype(np.float32)


def enumerate_sequences(log_probs):
    """Return the log-likelihood of every class sequence, by summing over all paths."""
    totals = {}
    for path in product(range(4), repeat=len(log_probs)):
        sequence = tuple(find_best_path(np.eye(4)[list(path)]).classes)
        score = log_probs[range(len(log_probs)), path].sum()
        totals[sequence] = np.logaddexp(totals.get(sequence, -np.inf), score)
    return totals


@pytest.mark.parametrize("seed", range(6))
def test_beam_search_agrees_with_exhaustive_search(seed, model):
    rng = np.random.default_rng(seed)
    lines = [sample_log_probs(rng, frame_count) for frame_count in (5, 1, 3)]
    scorers = [WeightedScorer(NgramScorer(model, CLASS_TOKENS), 0.7)]
    results = run_beam_search(lines, scorers, UNPRUNED_BEAM, insertion_bonus=0.4)
    for log_probs, hypotheses in zip(lines, results, strict=True):
        expected = {}
        for sequence, score in enumerate_sequences(log_probs).items():
            ngrams = kneser_ney.extract_ngrams(CLASS_TOKENS[list(sequence)])
            prior = 0.7 * kneser_ney.score_ngrams(model, ngrams).sum() + 0.4 * len(sequence)
            expected[sequence] = score + prior
        assert {tuple(h.classes): h.score for h in hypotheses} == pytest.approx(expected, abs=1e-3)
        assert tuple(hypotheses[0].classes) == max(expected, key=expected.get)


def test_line_decodes_the_same_alone_and_in_a_batch(model):
    rng = np.random.default_rng(0)
    lines = [sample_log_probs(rng, frame_count) for frame_count in (30, 7, 18)]
    scorers = [WeightedScorer(NgramScorer(model, CLASS_TOKENS), 0.5)]
    batched = [best.classes for best, *_ in run_beam_search(lines, scorers, BeamConfig(3))]
    assert batched == [
        run_beam_search([each], scorers, BeamConfig(3))[0][0].classes for each in lines
    ]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("view_count", [1, 2])
def test_segmented_line_decodes_as_the_whole_line(seed, view_count, model):
    rng, space = np.random.default_rng(seed), np.log([[1e-9, 1e-9, 1e-9, 1]], dtype=np.float32)
    words = [sample_log_probs(rng, count) - [0, 0, 0, 30] for count in (5, 3, 4)]
    log_probs = np.concatenate([space, *(part for word in words for part in (word, space))])
    output = RecognizerOutput(len(log_probs), log_probs, np.zeros(4))
    scorer, beam = NgramScorer(model.truncate(2), CLASS_TOKENS), BeamConfig(200, 3, -15, 30)
    [[expected, *_]] = run_beam_search([log_probs], [WeightedScorer(scorer, 0.5)], beam, 0.8)
    decoder = BeamDecoder(ScorerWeights(0.5, 0, 0.8), beam, None, lambda: scorer, 3)
    [line] = decoder.decode_lines([[output]] * view_count)
    assert line.best.classes == expected.classes
    assert line.best.score == pytest.approx(expected.score, abs=0.01)
    assert line.best.frame_indices == sorted(line.best.frame_indices)
    for word in line.words:
        assert word.candidates[0][0] == line.best.classes[word.start : word.end]


@pytest.mark.parametrize("seed", range(4))
def test_sequences_score_as_their_classes_do_one_by_one(seed, model):
    scorer, classes = (
        NgramScorer(model, CLASS_TOKENS),
        np.random.default_rng(seed).integers(1, 4, 20),
    )
    states, expected = scorer.get_initial_states(1), []
    whole = scorer.score_sequences(states, classes[None])
    for each in classes:
        [score], states = scorer.score_classes(states, np.array([each]))
        expected.append(score)
    assert whole.log_probs[0] == pytest.approx(expected, abs=1e-4)
    rest = scorer.score_sequences(whole.states[:, 9], np.r_[classes[9:], 0][None])
    assert rest.log_probs[0] == pytest.approx([*expected[9:], 0], abs=1e-4)


def test_ambiguous_shape_takes_its_class_from_other_lines():
    ambiguous, other = [0.01, 0.5, 0.48, 0.01], [0.01, 0.01, 0.01, 0.97]
    lines = [np.log([ambiguous, other], dtype=np.float32)] * 3
    first_pass = [Hypothesis([first, 3], [0, 1], 0, 0) for first in (1, 2, 2)]
    assert find_best_path(adapt_log_probs(lines, lines, first_pass)[0]).classes.tolist() == [2, 3]
    assert (adapt_log_probs(lines[:1], lines[:1], first_pass[:1])[0] == lines[0]).all()


@pytest.mark.parametrize("seed", range(4))
def test_adaptation_preserves_the_blank_and_the_total(seed):
    rng = np.random.default_rng(seed)
    lines = [sample_log_probs(rng, frame_count) for frame_count in (9, 1, 6, 12)]
    drafts = list(map(find_best_path, lines))
    exemplars = [line[draft.frame_indices] for line, draft in zip(lines, drafts, strict=True)]
    for old, new in zip(lines, adapt_log_probs(lines, exemplars, drafts), strict=True):
        assert (new[:, 0] == old[:, 0]).all()
        assert np.exp(new).sum(axis=1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_likelihood_and_alignment_agree_with_enumeration(seed):
    log_probs = sample_log_probs(np.random.default_rng(seed), 5)
    expected = enumerate_sequences(log_probs)
    shorter = enumerate_sequences(log_probs[:3])
    indices = np.repeat([0, 1], [len(shorter), len(expected)])
    actual = compute_log_likelihoods([log_probs[:3], log_probs], indices, [*shorter, *expected])
    assert actual == pytest.approx([*shorter.values(), *expected.values()], abs=1e-3)
    greedy = find_best_path(log_probs)
    centers, score = align_classes(log_probs, greedy.classes)
    assert score == pytest.approx(greedy.score, abs=1e-4)
    assert (centers >= greedy.frame_indices).all()


def test_pruned_and_stored_ngrams_are_a_distribution(model, tmp_path):
    model.save(tmp_path / "language.safetensors")
    stored = NgramModel.load(tmp_path / "language.safetensors")
    assert np.array_equal(stored.ngrams, model.ngrams)
    tokens = np.arange(1, 256, dtype=np.uint8)
    for context in model.ngrams[model.ngrams < 2**56][::7]:
        scores, _ = stored.score_tokens(np.full(255, context), tokens)
        assert np.exp(scores).sum() == pytest.approx(1, abs=0.08)


def test_cached_decoder_steps_equal_teacher_forcing():
    torch.manual_seed(0)
    config = {"classes": 9, "width": 32, "decoder_layers": 2}
    network = build_network(Manifest("conformer", config)).eval()
    crops, classes = torch.rand(1, 1, 40, 64), [3, 1, 4, 1]
    expected = network(crops, targets=torch.tensor([classes]))[2][0].detach().numpy()
    scorer = AttentionScorer(TorchNetwork(network.decoder), list(TorchNetwork(network)(crops)[2]))
    states = scorer.get_initial_states(1)
    for position, class_index in enumerate(classes):
        scores, states = scorer.score_classes(states, np.array([class_index]))
        assert scores[0] == pytest.approx(expected[position, class_index], abs=1e-4)
    assert scorer.score_end(states)[0] == pytest.approx(expected[-1, 0], abs=1e-4)


def test_language_model_keeps_an_unusual_number(reader):
    alphabet, text = reader.recognizer.alphabet, " у 1907 році 5558 "
    probabilities = np.full((2 * len(text), len(alphabet)), 1e-9, np.float32)
    probabilities[1::2, 0] = 1
    probabilities[range(0, 2 * len(text), 2), alphabet.encode(text)] = 1
    probabilities[2 * text.index("58"), [0, alphabet.class_indices["5"]]] = 0.3, 0.7
    output = RecognizerOutput(len(probabilities), np.log(probabilities), np.zeros(4))
    [line] = reader.transcriber.decoder.decode_lines([[output]])
    assert alphabet.decode(line.best.classes) == text
