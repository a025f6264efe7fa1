"""Improve avrgen/tuning/plans.json. A stored plan is replaced only by one that is no slower.

Run it with --evaluations 0 after a change to the back end, to measure the stored plans again.
"""

from __future__ import annotations

import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from avrgen.avr.cores import Target
from avrgen.ir.values import PlanError
from avrgen.methods import AUTO, METHODS
from avrgen.tuning.composing import Composer
from avrgen.tuning.families import QUADRATIC, Family, start
from avrgen.tuning.planfile import SHIPPED, PlanFile, Stored, plan_name
from avrgen.tuning.recipes import Recipe, compile_recipe
from avrgen.tuning.search import Annealer, Problem

LARGEST_FOR_EVERY_METHOD = 32
# Up to these many bytes, an unrolled routine fits the default budget. It also serves as a subroutine of larger ones.
LARGEST_FOR_AUTO = {"mul": 48, "sqr": 64}
FINALISTS = 4
ROOT_STEPS = 120


def problems() -> list[Problem]:
    found: dict[str, Problem] = {}
    for operation, methods in METHODS.items():
        for size in range(1, LARGEST_FOR_AUTO[operation] + 1):
            for method in (*methods, AUTO) if size <= LARGEST_FOR_EVERY_METHOD else (AUTO,):
                for branch_free in (True, False):
                    problem = Problem((size,) * (1 + (operation == "mul")), Family(method, branch_free), Target())
                    found.setdefault(plan_name(problem), problem)
    return list(found.values())


def relatives(problem: Problem, plans: PlanFile) -> list[Recipe]:
    """What the other methods and the other mode found for this size."""
    methods = (AUTO, *METHODS["mul" if len(problem.shape) == 2 else "sqr"])
    others = [replace(problem, family=Family(method, mode)) for method in methods for mode in (True, False)]
    found = sorted((item for other in others for item in plans.find(other)), key=lambda item: item.figures.cycles)
    return [] if problem.family.method in QUADRATIC else list(dict.fromkeys(item.recipe for item in found))[:5]


def over_stored_parts(annealer: Annealer, composer: Composer, steps: int) -> None:
    """Put a Karatsuba root over the best plans of its parts, which may have improved since, and suit it to them."""
    shape, family = annealer.problem.shape, annealer.problem.family
    kinds = [kind for kind in family.kinds(shape, True) if "karatsuba" in kind.method]
    for kind in kinds[:1]:
        annealer.run(annealer.fit(Recipe(start(kind, shape, composer))), steps, heat=shape[0] / 4, root_only=True)


def improve(problem: Problem, evaluations: int, seed: int) -> Stored:
    composer = Composer(problem.family, PlanFile.load(SHIPPED))
    annealer = Annealer(problem, composer, seed)
    borrowed = relatives(problem, composer.plans)
    finalists = [item.recipe for item in composer.plans.find(problem)]
    finalists += [recipe for recipe in borrowed if recipe not in finalists and annealer.fit(recipe) == recipe][:1]
    if evaluations or not finalists:
        for recipe in composer.starts(problem.shape) + borrowed:
            annealer.cost(annealer.fit(recipe))
        over_stored_parts(annealer, composer, min(evaluations // 3, ROOT_STEPS))
        annealer.run(annealer.best(1)[0], evaluations, heat=(1, 2, 4)[seed % 3])
        finalists += [replace(best, seed=best.seed ^ 2 * rank) for rank, best in enumerate(annealer.best(FINALISTS))]
    measured = []
    for recipe in finalists:
        try:
            measured.append(Stored(recipe, compile_recipe(recipe, problem.shape, problem.target).figures()))
        except PlanError:
            continue
    return min(reversed(measured), key=lambda item: (item.figures.cycles, item.figures.flash, item.figures.stack))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="a pattern for plan names, such as 'mul 256 auto'")
    parser.add_argument("--evaluations", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    chosen = [problem for problem in problems() if re.search(options.match, plan_name(problem))]
    count = len(chosen)
    with ProcessPoolExecutor(options.jobs) as pool:
        results = pool.map(improve, chosen, [options.evaluations] * count, [options.seed] * count)
        for problem, best in zip(chosen, results, strict=True):
            plans = PlanFile.load(SHIPPED)
            before = [entry["cycles"] for entry in plans.entries.get(plan_name(problem), [])]
            plans.keep(problem, [best])
            draft = SHIPPED.with_suffix(".tmp")
            draft.write_text(plans.dumps())
            draft.replace(SHIPPED)
            print(plan_name(problem), *before, "->", best.figures.cycles, flush=True)


if __name__ == "__main__":
    main()
