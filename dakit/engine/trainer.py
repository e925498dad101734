"""The one training loop."""

import contextlib
import copy
import functools
import threading
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

import dakit.nn
from dakit.engine import distributed
from dakit.engine.checkpoints import deferred_interrupt
from dakit.engine.collapse import gives_one_class
from dakit.engine.domain import Domain, SourceDomain
from dakit.engine.history import History
from dakit.engine.passes import StepPasses
from dakit.engine.state import TrainingState, load_state
from dakit.engine.survey import Survey
from dakit.engine.task import Task
from dakit.engine.updates import Updates
from dakit.errors import DakitWarning, FitError, PluginError
from dakit.parts import Scheduler

if TYPE_CHECKING:
    from dakit.engine.method import Method, Stage

STEPS_BETWEEN_DEVICE_READS = 50
STEPS_TO_LEARN_ANYTHING = 50


class Trainer:
    """Runs a method's stages on one task."""

    def __init__(self, method: "Method", source: SourceDomain, target: Domain, task: Task) -> None:
        self.device = distributed.choose_device(method.device)
        if distributed.world_size() > 1:
            method.extractor = dakit.nn.adopt_batch_norm(method.extractor)
        self.method = method.to(self.device)
        for side in (source, target):
            if len(side):
                side.preload(self.device)
        self.survey = Survey(method, source, target)
        self.stages = [s for s in method.stages() if len(source) or not any(p.supervised for p in s.phases)]
        if not self.stages:
            raise PluginError(f"{type(method).__name__} has no stage that can run on this task's data.")
        self.total = sum(self._steps(stage) for stage in self.stages)
        self.callbacks = task.callbacks if distributed.is_writer() else ()
        self.history = History(self.total, self.callbacks)
        self.checkpoints = task.checkpoints

    def run(self) -> dict[str, np.ndarray]:
        """Train, then freeze the batch-norm statistics. Returns the history."""
        method = self.method
        saved = self._resume()
        with contextlib.ExitStack() as cleanup:
            if self.device.type == "cuda":  # or the same seed could give other weights
                cudnn = torch.backends.cudnn
                cleanup.callback(setattr, cudnn, "deterministic", cudnn.deterministic)
                cudnn.deterministic = True
            for name, module in method.named_modules():
                if isinstance(module, Scheduler):
                    cleanup.enter_context(module.register_forward_hook(functools.partial(self._record, name)))
            for callback in self.callbacks:
                callback.on_start(method, self.total)
                cleanup.callback(callback.on_end)
            interrupt = cleanup.enter_context(deferred_interrupt(self.checkpoints is not None))
            # What is trained on the target alone afterwards owes nothing to the source.
            supervised = [stage for stage in self.stages if any(phase.supervised for phase in stage.phases)]
            learns_the_source = (supervised or self.stages)[-1] if len(self.survey.source) else None
            first = 0
            for stage in self.stages:
                if method.step <= first + self._steps(stage):
                    self._run_stage(stage, first, saved if method.step > first else None, interrupt)
                    saved = None
                    self._require_finite_weights()
                    if stage is learns_the_source:
                        self._require_several_classes(stage)
                first += self._steps(stage)
        self.survey.calibrate(self.stages[-1].batch_norm or method.batch_norm, self.survey.target)
        return self.history.columns

    def _steps(self, stage: "Stage") -> int:
        return self.method.steps if stage.steps is None else stage.steps

    def _record(self, name: str, module: nn.Module, arguments: Any, value: Tensor | float) -> None:
        self.history.add(name, value)

    def _run_stage(
        self, stage: "Stage", first: int, saved: TrainingState | None, interrupt: threading.Event
    ) -> None:
        method, survey, steps = self.method, self.survey, self._steps(stage)
        policy = stage.batch_norm or method.batch_norm
        frozen = self._frozen_network(saved) if stage.freeze_source else None
        updates = Updates(method, stage, self.history, self.device)
        if saved:
            updates.optimizer.restore(saved.section("optimizer"))
        elif not first:
            self._checkpoint(updates, frozen)
        method.train().front_end.eval()
        # A huge domain would otherwise get one epoch, and a tiny one an epoch in every step.
        epoch = int(
            np.clip(max(len(survey.source), len(survey.target)) // method.batch_size, 10, max(10, steps // 5))
        )
        for done in range(method.step - first, steps):
            method.step, method.progress = first + done + 1, done / steps
            self.history.begin(method.step, stage.name)
            if stage.each_epoch and done % epoch == 0:
                with torch.no_grad():
                    stage.each_epoch(*survey.whole_batches(policy))
            source_rows = survey.draw(survey.source, method.batch_size, method.step)
            target_rows = survey.draw(survey.target, method.batch_size, method.step)
            with StepPasses(
                method, policy, frozen, (survey.source, source_rows), (survey.target, target_rows)
            ) as passes:
                try:
                    updates.step(passes)
                except Exception:
                    self.history.require_finite()  # a NaN just before is the likelier cause
                    raise
            if (
                self.device.type == "cpu"
                or method.step % STEPS_BETWEEN_DEVICE_READS == 0
                or done + 1 == steps
            ):
                self.history.flush()
            stop = interrupt.is_set()
            if self.checkpoints and (
                stop or method.step == self.total or self.checkpoints.is_due(method.step)
            ):
                self._checkpoint(updates, frozen)
            if stop:
                raise KeyboardInterrupt

    def _frozen_network(self, saved: TrainingState | None) -> nn.Sequential:
        if not saved:
            self.survey.calibrate("source", self.survey.source)
        frozen = copy.deepcopy(nn.Sequential(self.method.extractor, self.method.classifier))
        if saved:
            load_state(frozen, saved.section("frozen"))
        return frozen.eval().requires_grad_(False)

    @functools.cached_property
    def _key(self) -> bytes:
        """Tells apart the networks of a method that trains several."""
        sides = [self.survey.source, self.survey.target]
        settings = {
            key: value for key, value in self.method.settings.items() if not isinstance(value, nn.Module)
        }
        drawn = [self.survey.draw(side, 64, 0) for side in sides]
        words = f"{type(self.method).__qualname__} {settings} {[len(side) for side in sides]}".encode()
        seen = [
            side.samples.take(rows[:4])[0].numpy()
            for side, rows in zip(sides, drawn, strict=True)
            if side.samples.repeatable
        ]
        return b"".join(
            [words, self.survey.source.labels.tobytes(), *(array.tobytes() for array in drawn + seen)]
        )

    def _checkpoint(self, updates: Updates, frozen: nn.Module | None) -> None:
        if self.checkpoints is not None:
            self.history.flush()
            self._require_finite_weights()
            state = TrainingState.capture(
                self.method,
                self.method.step,
                updates.optimizer.state(),
                frozen,
                self.history.columns,
                self.device,
            )
            self.checkpoints.save(self._key, state.tensors)

    def _resume(self) -> TrainingState | None:
        tensors = self.checkpoints.load(self._key) if self.checkpoints else None
        if tensors is None:
            return None
        saved = TrainingState(tensors)
        load_state(self.method, saved.section("method"))
        self.method.step = saved.step
        self.history.columns.update(saved.history())
        saved.restore_random(self.device)
        return saved

    def _require_finite_weights(self) -> None:
        if not torch.stack([parameter.isfinite().all() for parameter in self.method.parameters()]).all():
            raise FitError(
                f"Training broke down: the weights are not finite after step {self.method.step}. Try a lower lr."
            )

    def _require_several_classes(self, stage: "Stage") -> None:
        method, source = self.method, self.survey.source
        self.survey.calibrate(stage.batch_norm or method.batch_norm, source)
        if not gives_one_class(method, source):
            return
        message = (
            f"The fit failed: after {method.step} steps the model gives every source sample the same class."
        )
        if method.step >= STEPS_TO_LEARN_ANYTHING:
            raise FitError(f"{message} Check the labels, or try a lower lr or another front end.")
        warnings.warn(f"{message} Train for more steps.", DakitWarning, stacklevel=2)
