"""`paracap.train`: from files to a model folder."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import msgspec
import torch

from paracap.backbone.devices import pick_device
from paracap.backbone.text import embed_texts
from paracap.captioning.network_writer import NetworkWriter
from paracap.captioning.paragraphs import SentenceWriter
from paracap.captioning.trained import TrainedModel
from paracap.errors import ParacapError
from paracap.features.recipe import Recipe
from paracap.features.store import Store
from paracap.progress import Progress, silent
from paracap.storage.files import StrPath, as_paths
from paracap.storage.hub import portable_name
from paracap.training.adapting import AdaptedModel, PromptBatches
from paracap.training.assembly import assemble, check_features
from paracap.training.batches import Batches
from paracap.training.corpus import Example, Omissions, read_corpus, with_room_for, within_event_limit
from paracap.training.folder import Plan, Record, RunFolder, RunState
from paracap.training.loop import Candidate, Learner, fit
from paracap.training.objective import loss_terms
from paracap.training.processes import Processes, joined
from paracap.training.settings import PRESETS, Settings, Table, combine, dotted, read_settings
from paracap.training.tuning import (
    allowing_taught_words,
    bolder_for_a_new_language,
    set_aside,
    teaching_summaries,
    tuning_defaults,
)
from paracap.training.validation import Validation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    folder: Path
    parameters: int
    epoch: int
    """Whose weights were kept. It is 0 if none beat the starting model, which is then the result."""
    cider: float | None
    """On the validation videos."""
    base_cider: float | None = None
    """The same for the model that fine-tuning started from."""


@dataclass(frozen=True)
class Inputs:
    """Everything that a run reads, checked."""

    plan: Plan
    defaults: Table
    base: TrainedModel | None
    store: Store | None
    examples: list[Example]
    validation: Validation | None
    omissions: Omissions


def train(
    annotations: StrPath | Sequence[StrPath] = (),
    *,
    output: StrPath,
    features: StrPath | None = None,
    val: StrPath | Sequence[StrPath] = (),
    text: StrPath | Sequence[StrPath] = (),
    preset: str | None = None,
    base: StrPath | None = None,
    config: StrPath | None = None,
    changes: Mapping[str, object] | None = None,
    overwrite: bool = False,
    device: str | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Train a model into the folder `output`, or carry on with the same run if it was stopped.

    Settings come from the `preset` or the `base` model, then the TOML file `config`, then `changes` such as
    {"model.memory": "gru"}. Files in `text` train without video.
    """
    if base and Path(base).resolve() == Path(output).resolve():
        raise ParacapError(f"{output}: is the model to start from; fine-tune into another folder")
    folder, base_name = RunFolder(Path(output)), portable_name(str(base)) if base else None
    resumed = folder.defaults_of_stopped_tuning(base_name) if base_name and not overwrite else None
    # A stopped run's own model fits its checkpoint, even if the base has changed since.
    start = TrainedModel.load(output if resumed else base) if base else None

    written = read_settings(Path(config)) if config else {}
    defaults = _defaults([preset, written.pop("preset", None)], start)
    sources = [{"path": str(path)} for path in as_paths(annotations)]
    sources += [{"path": str(path), "frames": "none"} for path in as_paths(text)]

    def settings_over(defaults: Table) -> Settings:
        filed = combine([defaults, written], config)
        given = {
            "data": [*msgspec.to_builtins(filed.data), *sources],
            "val": [*filed.val, *map(str, as_paths(val))],
        }
        return combine([defaults, written, given, dotted(changes or {})], "--set")

    with joined(pick_device(device)) as processes:
        inputs = _read_inputs(settings_over, resumed or defaults, features, start, base_name)
        with folder.locked() if processes.leads else nullcontext():
            record = _run(inputs, folder, overwrite, processes, progress if processes.leads else silent)
        processes.meet()
        state = record.state
        if not state.best_epoch:
            log.warning("No epoch beat the starting model on the validation videos, so it is kept unchanged.")
    cider = state.best_cider if record.validated else None
    return Outcome(folder.path, record.parameters, state.best_epoch, cider, state.base_cider)


def _defaults(presets: Sequence[object], base: TrainedModel | None) -> Table:
    name = next(filter(None, presets), None)
    if base and name:
        raise ParacapError("a model to start from brings its own settings; give either --preset or --from")
    if name and (not isinstance(name, str) or name not in PRESETS):
        raise ParacapError(f"no preset {name!r}; choose from {', '.join(PRESETS)}")
    return tuning_defaults(base) if base else PRESETS[str(name or "small")]


def _read_inputs(
    settings_over: Callable[[Table], Settings],
    defaults: Table,
    features: StrPath | None,
    base: TrainedModel | None,
    base_name: str | None,
) -> Inputs:
    settings = settings_over(defaults)
    if not settings.data:
        raise ParacapError("there is nothing to train on; name an annotation file")
    store = Store(features) if features else None
    recipe = store.recipe if store else base.recipe if base else Recipe()
    if base:
        base.recipe.require(recipe, features)
    omissions = Omissions()
    examples = read_corpus(settings, store, omissions)
    used = {example.video_id for example in examples if example.video_id}
    defaults = bolder_for_a_new_language(defaults, examples, base) if base else defaults
    settings = settings_over(allowing_taught_words(defaults, examples))
    if base:
        examples = teaching_summaries(examples, settings.decoding.summary_style)

    validation = None
    if settings.val:
        validation = Validation.read(settings.val, store, omissions)
        if len(validation.videos) == 1:
            log.warning("CIDEr on a single video is meaningless, so the last epoch is kept.")
            validation = None
        elif seen := used & validation.videos.keys():
            log.warning(
                "%d validation videos are training videos too, so the validation score flatters.", len(seen)
            )
    elif settings.training.held_out:
        examples, held = set_aside(examples, settings.training.held_out, omissions)
        validation = Validation(held, store) if store and held else None
    examples = within_event_limit(examples, settings.training, omissions)
    check_features(settings, examples, store)
    settings = with_room_for(examples, settings, omissions)

    paths = [*(source.path for source in settings.data), *settings.val]
    hashes = {path: hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths}
    digest = store.digest(used.union(validation.videos if validation else ())) if store else None
    plan = Plan(settings, recipe, base_name, hashes, digest)
    return Inputs(plan, defaults, base, store, examples, validation, omissions)


def _run(
    inputs: Inputs, folder: RunFolder, overwrite: bool, processes: Processes, progress: Progress
) -> Record:
    config = inputs.plan.settings.training
    record = folder.earlier_record(inputs.plan, overwrite)
    if record and record.state.finished:
        log.info("%s: this run has finished already.", folder.path)
        return record
    if not processes.leads:
        processes.meet()  # and then find the texts in the cache
    torch.manual_seed(config.seed)
    learner = _learner(inputs, folder.path, processes.device, progress)
    if processes.leads:
        processes.meet()
    if record is None:
        parameters = sum(weight.numel() for weight in learner.module.parameters() if weight.requires_grad)
        versions = {name: version(name) for name in ("paracap", "torch")}
        validated, left_out = inputs.validation is not None, inputs.omissions.found
        record = Record(inputs.plan, validated, parameters, left_out, versions, RunState(), inputs.defaults)
        if processes.leads:
            folder.start(record)
    processes.meet()
    log.info("%d examples, %.1f M parameters.", len(inputs.examples), record.parameters / 1e6)
    record.state = fit(learner, config, folder, processes, progress)
    if processes.leads:
        folder.finish(record)
    return record


def _learner(inputs: Inputs, output: Path, device: torch.device, progress: Progress) -> Learner:
    """The model, as the loop sees it."""
    settings, recipe, validation = inputs.plan.settings, inputs.plan.recipe, inputs.validation

    def embed(texts: Sequence[str]) -> torch.Tensor:
        report = partial(progress, "Embedding text")
        return torch.from_numpy(embed_texts(texts, recipe.backbone, device, report)).float()

    def candidate(model: TrainedModel, writer: Callable[[], SentenceWriter]) -> Candidate:
        cider = (lambda: validation.cider(writer())) if validation else None
        return Candidate(cider, partial(model.save, output, settings.training.half_weights))

    def of_network(model: TrainedModel) -> Candidate:
        model.network.to(device)
        return candidate(model, partial(NetworkWriter, model, model.decoding))

    model = assemble(settings, inputs.examples, inputs.store, recipe, inputs.base, embed)
    if settings.model.language_model and inputs.store:
        filmed = [example for example in inputs.examples if example.video_id]  # text only adds scene words
        prompts = PromptBatches(filmed, inputs.store, model, settings.training, embed)
        adapted = AdaptedModel(model, device)
        current = candidate(model, lambda: adapted.writer)
        return Learner(adapted, prompts, loss_terms, current, current if inputs.base else None)
    batches = Batches(inputs.examples, inputs.store, model, settings.training, embed)
    base = of_network(replace(inputs.base, decoding=settings.decoding)) if inputs.base else None
    return Learner(model.network, batches, loss_terms, of_network(model), base)
