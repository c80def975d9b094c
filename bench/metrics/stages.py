"""The order of a metric's steps: samplers, maps, a distance, re-rankers, then a decision."""

from dataclasses import dataclass
from itertools import pairwise

from bench.contract import LearnsDistance, PrefersDistance, TakesDistance, has
from bench.errors import InputError
from bench.registry import lookup
from bench.spec import Spec, Step

_ENDINGS = dict.fromkeys(("classifier", "clusterer", "grouper", "searcher"), 4)
_STAGE_OF_ROLE = {"sampler": 0, "map": 1, "distance": 2, "rerank": 3, **_ENDINGS}
_NOUNS = {"map": "learned map", "rerank": "re-ranker"}


@dataclass(frozen=True)
class Stages:
    """A metric spec, sorted by what its steps do."""

    learning: Spec  # all that is fitted on training faces: samplers, maps and a learned distance
    distance: Step
    reranks: tuple[Step, ...]
    decision: Step | None  # a classifier, a clusterer or a grouper, which sets the task
    searcher: Step | None

    @classmethod
    def of(cls, spec: Spec) -> "Stages":
        _check_order(spec)

        def steps(*roles: str) -> tuple[Step, ...]:
            return tuple(step for step in spec.steps if step.component.role in roles)

        last_map = (None, *(step.component.factory for step in steps("map")))[-1]
        default = last_map.default_distance if has(last_map, PrefersDistance) else "l2"
        return cls(
            learning=Spec((*steps("sampler", "map"), *filter(_is_fitted, steps("distance")))),
            distance=(*steps("distance"), Step(lookup("metric", default)))[0],
            reranks=steps("rerank"),
            decision=(*steps("classifier", "clusterer", "grouper"), None)[0],
            searcher=(*steps("searcher"), None)[0],
        )


def _is_fitted(distance: Step) -> bool:
    return distance.component.learned and has(distance.component.factory, LearnsDistance)


def _check_order(spec: Spec) -> None:
    components = [step.component for step in spec.steps]
    for before, after in pairwise(components):
        first, second = _STAGE_OF_ROLE[before.role], _STAGE_OF_ROLE[after.role]
        repeats = first == second and after.role not in ("sampler", "map", "rerank")
        measures = after.role in ("searcher", "grouper") or has(after.factory, TakesDistance)
        decides_alone = second == 4 and not measures and first >= 2
        if first > second or repeats or decides_alone or (first, second) == (3, 4):
            raise InputError(
                f"In '{spec}', the {_NOUNS.get(after.role, after.role)} {after.name} cannot follow "
                f"the {_NOUNS.get(before.role, before.role)} {before.name}: write learned maps, "
                "then one distance, then re-rankers, a classifier or a grouper."
            )
    roles = {component.role for component in components}
    fits_distance = any(_is_fitted(s) for s in spec.steps if s.component.role == "distance")
    if "sampler" in roles and not (roles & {"map", "classifier"} or fits_distance):
        sampler = components[0].name
        raise InputError(f"In '{spec}', nothing learns from the faces that {sampler} picks.")
