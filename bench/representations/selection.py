"""What a representation starts from: the samples, given embeddings, or shared features."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile

from bench.arrays import Array
from bench.spec import Spec, Step


def head_of(spec: Spec) -> Spec:
    """The first steps whose result for a face is the same whichever faces train. May be none."""
    if spec.steps[0].component.stored:
        return Spec(spec.steps[:1])
    fixed = tuple(takewhile(_is_fixed, spec.steps))
    # A network ends it, so that all the pipelines which start with that network share its result.
    ends = (n + 1 for n, step in enumerate(fixed) if step.component.pretrained)
    fixed = fixed[: next(ends, None)]
    # Steps that only change each pixel are quicker to repeat than to store.
    return Spec(() if all(step.component.keeps_layout for step in fixed) else fixed)


def _is_fixed(step: Step) -> bool:
    # Several parts are fused, which weighs them on the training faces.
    inner = [inner for part in step.parts for inner in part.steps]
    # onnx learns the scale of the pixels, which for the crops of a template is always the same.
    is_cut = step.component.pretrained and step.arguments.get("align", "none") not in (None, "none")
    return (step.component.fixed or is_cut) and len(step.parts) <= 1 and all(map(_is_fixed, inner))


def heads_of(spec: Spec) -> list[Spec]:
    """The heads of the spec, or of its parts if each of those starts on its own."""
    first = spec.steps[0]
    if first.forks:
        return [head for part in first.parts for head in heads_of(part)]
    return [head_of(spec)]


def with_earlier_steps(
    spec: Spec, before: tuple[Step, ...] = ()
) -> Iterator[tuple[tuple[Step, ...], Step]]:
    """Every step, nested ones included, after the steps that lead to it."""
    for n, step in enumerate(spec.steps):
        yield before + spec.steps[:n], step
        for part in step.parts:
            yield from with_earlier_steps(part, before + spec.steps[:n])


@dataclass(frozen=True, eq=False)
class Selection:
    """Some faces of a run by their rows, so that only what a step asks for is read."""

    rows: Array
    results: Mapping[str, Array]  # of each head, by its text, for all faces; "" gives the samples
    pick: Callable[[Array, Array], Array]  # takes rows from such a result

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: Array | slice) -> "Selection":
        return replace(self, rows=self.rows[some])

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.rows), *self.results[""].shape[1:])

    def after(self, head: Spec | str) -> Array:
        return self.pick(self.results[str(head)], self.rows)
